"""Serves flask_app.py from two processes, each of which also consumes the queue."""

from flask_app import client, confirm, orders

wsgi_app = "flask_app:app"
workers = 2
preload_app = True


def post_worker_init(_worker: object) -> None:
    # A consumer stays with the process that started it, so it starts after the fork.
    orders.consume(confirm, concurrency=4)


def worker_exit(_server: object, _worker: object) -> None:
    client.close()  # lets running handlers finish
