// The giveaway's Node worker; see run.py.

import { randomInt } from "node:crypto";

import { connect } from "redkit";

const prefix = process.argv[2];
const client = await connect(undefined, { namespace: prefix });
const lock = client.lock("lock", { lease: 1000 });
const [claims, payouts] = ["claims", "payouts"].map((name) => client.queue(name, { lease: 1000 }));

claims.consume(({ data: guest }) =>
  lock.run((guard) =>
    guard.transaction(async (read, write) => {
      if (await read.hexists(`${prefix}drawn`, guest)) return;
      const [cents, shares] = (await read.hmget(`${prefix}pot`, "cents", "shares")).map(Number);
      const share = shares === 1 ? cents : randomInt(1, 2 * Math.floor(cents / shares));
      write.hset(`${prefix}pot`, { cents: cents - share, shares: shares - 1 });
      write.hset(`${prefix}drawn`, guest, share).send(payouts, `${guest} ${share}`);
    }),
  ),
);

payouts.consume((payout) =>
  payout.transaction((_, write) => {
    const [guest, share] = payout.data.split(" ");
    write.hincrby(`${prefix}wallets`, guest, share).hincrby(`${prefix}payments`, guest, 1);
    write.hincrby(`${prefix}by`, "Node", 1);
  }),
);

console.log("ready");
