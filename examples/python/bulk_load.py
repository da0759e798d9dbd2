"""Loads 10,000 hashes one by one, and then in bulk."""

import time

import redkit

client = redkit.connect()
users = range(10_000)

start = time.perf_counter()
for n in users:
    client.hset(f"example:user:{n}", mapping={"name": f"user {n}", "age": n % 90})
print(f"one by one: {time.perf_counter() - start:.3f} s")
client.delete_matching("example:user:*")


def add(pipeline: redkit.Pipeline, n: int) -> None:
    pipeline.hset(f"example:user:{n}", mapping={"name": f"user {n}", "age": n % 90})


start = time.perf_counter()
client.bulk_load(users, add)
print(f"in bulk: {time.perf_counter() - start:.3f} s")
print("loaded", client.delete_matching("example:user:*"))
