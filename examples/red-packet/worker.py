"""The giveaway's Python worker; see run.py."""

import random
import sys

import redkit

prefix = sys.argv[1]
client = redkit.connect(namespace=prefix)
lock = client.lock("lock", lease=1)
claims, payouts = client.queue("claims", lease=1), client.queue("payouts", lease=1)


def draw(claim: redkit.Message) -> None:
    def share_out(read: redkit.Reads, write: redkit.Writes) -> None:
        if read.hexists(prefix + "drawn", claim.data):
            return
        cents, shares = map(int, read.hmget(prefix + "pot", "cents", "shares"))
        share = cents if shares == 1 else random.randint(1, 2 * (cents // shares) - 1)
        write.hset(prefix + "pot", mapping={"cents": cents - share, "shares": shares - 1})
        write.hset(prefix + "drawn", claim.data, share).send(payouts, f"{claim.data} {share}")

    with lock as guard:
        guard.transaction(share_out)


def pay(payout: redkit.Message) -> None:
    def credit(_: redkit.Reads, write: redkit.Writes) -> None:
        guest, share = payout.data.split()
        write.hincrby(prefix + "wallets", guest, int(share)).hincrby(prefix + "payments", guest, 1)
        write.hincrby(prefix + "by", "Python", 1)

    payout.transaction(credit)


workers = claims.consume(draw), payouts.consume(pay)
print("ready", flush=True)
workers[0].wait()
