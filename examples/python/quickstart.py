import redkit

client = redkit.connect()  # $REDIS_URL, or pass "redis://localhost:6379"
queue = client.queue("emails")

with client.lock("lock:order:42", wait=5) as guard:
    queue.send({"order": 42, "fence": guard.fence})

message = queue.receive()  # or queue.consume(handler, concurrency=8).wait()
if message:
    print("got", message.data)
    message.ack()
