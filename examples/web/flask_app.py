"""Takes orders, and confirms them in the background. Run `gunicorn -c gunicorn_conf.py` here."""

import math

from flask import Flask, abort, request

import redkit

# It is safe to connect before gunicorn forks: each process gets connections of its own.
client = redkit.connect()
orders = client.queue("{shop}:orders")
limiter = client.rate_limiter("shop", limit=5, per=3600)
app = Flask(__name__)


def confirm(message: redkit.Message) -> None:
    # It applies once, however often the message is delivered.
    message.transaction(lambda _, write: write.incr(f"{{shop}}:confirmed:{message.data}"))


@app.post("/orders/<order>")
def place(order: str) -> tuple[dict[str, str], int]:
    admission = limiter.try_acquire(request.remote_addr or "")
    if not admission.allowed:
        abort(429, retry_after=math.ceil(admission.retry_after))
    guard = client.lock(f"lock:order:{order}").try_acquire()
    if guard is None:
        abort(409, "another request is placing this order")
    with guard:
        # Work that must not overlap, such as charging a card, goes here.
        return {"message": orders.send(order, dedupe_key=order, dedupe_window=3600)}, 202


@app.get("/orders/<order>")
def show(order: str) -> dict[str, int]:
    return {"confirmed": int(client.get(f"{{shop}}:confirmed:{order}") or 0)}
