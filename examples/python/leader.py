"""Run several: one leads at a time, and another takes over when it stops or is cut off."""

import threading

import redkit

election = redkit.connect().lock("example:leader", lease=2)
while True:
    lost = threading.Event()
    try:
        with election as term:
            term.on_lost(lost.set)
            print(f"leading, in term {term.fence}", flush=True)
            while not lost.wait(1):
                pass  # the leader's work goes here
    except redkit.LockLost:
        print("no longer leading", flush=True)
