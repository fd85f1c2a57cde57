"""A `ProxyCommand` that delays each direction by 25 ms and counts its bytes: `slow_link COUNTS COMMAND...`."""

import os
import queue
import subprocess
import sys
import threading
import time

_DELAY_SECONDS = 0.025


def _carry(source: int, target: int, counts: int) -> None:
    parcels: queue.SimpleQueue[tuple[float, bytes]] = queue.SimpleQueue()

    def deliver() -> None:
        with open(target, "wb") as stream:
            while (parcel := parcels.get())[1]:
                time.sleep(max(parcel[0] - time.monotonic(), 0))
                stream.write(parcel[1])
                stream.flush()
        os._exit(0)

    threading.Thread(target=deliver).start()
    while data := os.read(source, 1 << 20):
        os.write(counts, b"%d\n" % len(data))
        parcels.put((time.monotonic() + _DELAY_SECONDS, data))
    parcels.put((0, b""))


if __name__ == "__main__":
    tally = os.open(sys.argv[1], os.O_WRONLY | os.O_APPEND | os.O_CREAT)
    server = subprocess.Popen(sys.argv[2:], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    assert server.stdin
    assert server.stdout
    threading.Thread(target=_carry, args=(0, server.stdin.fileno(), tally)).start()
    _carry(server.stdout.fileno(), 1, tally)
