// A chat room. Run `node chat.mjs NAME` in several terminals, and type.

import { createInterface } from "node:readline";

import { connect } from "redkit";

const client = await connect();
const room = await client.subscribe("example:chat");

async function talk(name = "anonymous") {
  for await (const line of createInterface(process.stdin))
    await client.publish("example:chat", `${name}: ${line}`);
  room.close();
}

async function listen() {
  for await (const event of room) {
    // Other people's text must not drive this terminal.
    console.log(
      event.type === "gap"
        ? "(you may have missed something)"
        : event.data.replace(/\p{Cc}/gu, " "),
    );
  }
}

await Promise.all([talk(process.argv[2]), listen()]);
