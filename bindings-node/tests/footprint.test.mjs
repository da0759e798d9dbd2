import { readdirSync } from "node:fs";

import { connect } from "redkit";

import { assert, open, sleep, test } from "./support.mjs";

const descriptors = () => readdirSync("/dev/fd").length;

test("a closed client keeps no descriptor while it waits to be collected", async (t) => {
  const { client, namespace } = await open(t);
  await client.lock("l").run(() => {});
  await client.queue("q").receive({ wait: 0 });
  const [before, closed] = [descriptors(), []];
  while (closed.length < 20) {
    const visitor = await connect(undefined, { namespace });
    await visitor.lock("l").run(() => {});
    await visitor.queue("q").receive({ wait: 0 });
    await visitor.close();
    closed.push(visitor);
  }
  for (let tries = 0; tries < 2000 && descriptors() > before; tries++) await sleep(5);
  assert.ok(descriptors() <= before, `${closed.length} clients keep ${descriptors() - before}`);
});
