// Takes orders, and confirms them in the background. Run `node express_app.mjs` here.

import express from "express";
import { connect } from "redkit";

const client = await connect();
const orders = client.queue("{shop}:orders");
const limiter = client.rateLimiter("shop", { limit: 5, per: 3_600_000 });
const app = express();

// It applies once, however often the message is delivered.
const confirm = (message) =>
  message.transaction((_, write) => write.incr(`{shop}:confirmed:${message.data}`));

app.post("/orders/:order", async ({ ip, params: { order } }, response) => {
  const { allowed, retryAfter } = await limiter.tryAcquire(ip);
  if (!allowed) return response.set("Retry-After", Math.ceil(retryAfter / 1000)).sendStatus(429);
  const guard = await client.lock(`lock:order:${order}`).tryAcquire();
  if (!guard) return response.status(409).send("another request is placing this order");
  try {
    // Work that must not overlap, such as charging a card, goes here.
    const message = await orders.send(order, { dedupeKey: order, dedupeWindow: 3_600_000 });
    response.status(202).json({ message });
  } finally {
    await guard.release();
  }
});

app.get("/orders/:order", async ({ params: { order } }, response) => {
  response.json({ confirmed: Number(await client.get(`{shop}:confirmed:${order}`)) });
});

const server = app.listen(process.env.PORT ?? 8000, "127.0.0.1", (error) => {
  if (error) throw error;
  console.log(`listening on http://127.0.0.1:${server.address().port}`);
});

await orders.consume(confirm, { concurrency: 8 }).wait(); // until Ctrl-C or SIGTERM
server.close(() => client.close());
