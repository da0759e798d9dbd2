"""Counts a page's visits and distinct visitors for today, in one round trip a visit."""

from datetime import date, timedelta

import redkit

client = redkit.connect()


def visit(page: str, visitor: str) -> tuple[int, int]:
    views, people = (f"example:{{{page}}}:{date.today()}:{name}" for name in ("views", "people"))
    pipeline = client.pipeline(atomic=True).incr(views).pfadd(people, visitor).pfcount(people)
    pipeline.expire(views, timedelta(days=2)).expire(people, timedelta(days=2))
    total, _, distinct, *_ = pipeline.execute()
    return total, distinct


for name in ("ada", "bob", "ada"):
    print("{} visits by {} people".format(*visit("/home", name)))
