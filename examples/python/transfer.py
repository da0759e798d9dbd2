"""Thirty transfers of 10 race for a balance of 200. Exactly twenty succeed."""

from concurrent.futures import ThreadPoolExecutor

import redkit

ADA, BOB = "{example}:ada", "{example}:bob"


def transfer(read: redkit.Reads, write: redkit.Writes) -> bool:
    if int(read.get(ADA)) < 10:
        return False
    write.decrby(ADA, 10).incrby(BOB, 10)
    return True


client = redkit.connect(decode_responses=True)
client.mset({ADA: 200, BOB: 0})
with ThreadPoolExecutor(30) as pool:
    made = sum(pool.map(client.transaction, [transfer] * 30))
print(f"{made} transfers: ada has {client.getdel(ADA)}, bob has {client.getdel(BOB)}")
