// Thirty transfers of 10 race for a balance of 200. Exactly twenty succeed.

import { connect } from "redkit";

const [ada, bob] = ["{example}:ada", "{example}:bob"];

async function transfer(read, write) {
  if (Number(await read.get(ada)) < 10) return false;
  write.decrby(ada, 10).incrby(bob, 10);
  return true;
}

const client = await connect();
await client.mset({ [ada]: 200, [bob]: 0 });
const results = await Promise.all(Array.from({ length: 30 }, () => client.transaction(transfer)));
const made = results.filter(Boolean).length;
console.log(
  `${made} transfers: ada has ${await client.getdel(ada)}, bob has ${await client.getdel(bob)}`,
);
