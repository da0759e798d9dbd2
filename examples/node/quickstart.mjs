import { connect } from "redkit";

const client = await connect(); // $REDIS_URL, or pass "redis://localhost:6379"
const queue = client.queue("emails");

await client.lock("lock:order:42", { wait: 5_000 }).run(async (guard) => {
  await queue.send({ order: 42, fence: guard.fence });
});

const worker = queue.consume(async (message) => {
  console.log("got", message.data); // returning acks it; throwing retries it
  await worker.stop();
});
await worker.wait();
