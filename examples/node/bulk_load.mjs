// Loads 10,000 hashes one by one, and then in bulk.

import { connect } from "redkit";

const client = await connect();
const users = Array.from({ length: 10_000 }, (_, n) => n);
const store = (target, n) => target.hset(`example:user:${n}`, { name: `user ${n}`, age: n % 90 });

console.time("one by one");
for (const n of users) await store(client, n);
console.timeEnd("one by one");
await client.deleteMatching("example:user:*");

console.time("in bulk");
await client.bulkLoad(users, store);
console.timeEnd("in bulk");
console.log(`loaded ${await client.deleteMatching("example:user:*")}`);
