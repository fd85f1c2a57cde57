"""One `ssh` process, with the remote agent running behind it."""

import errno
import io
import os
import queue
import secrets
import select
import subprocess
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from itertools import chain
from typing import Any

from benchtui.text import printable, strip_escapes
from benchtui.watch.remote import ssh
from benchtui.watch.remote.bundle import script
from benchtui.watch.remote.far.frames import FrameReader, FrameWriter
from benchtui.watch.remote.ssh import NO_ANSWER, LinkError, Prompting

SILENT_SECONDS = 7.0
"""Nearly three heartbeats of the remote agent."""
_PING_SECONDS = 8.0
_LOGIN_SECONDS = 25.0
"""Timeout of a non-interactive login, on top of the `ConnectTimeout` that the user may have set."""
_MAX_NOISE_BYTES = 1024 * 1024
_ERRORS = {
    "FileNotFoundError": errno.ENOENT,
    "NotADirectoryError": errno.ENOTDIR,
    "PermissionError": errno.EACCES,
}

Answer = queue.SimpleQueue[tuple[Any, bytes] | OSError]


class Link:
    def __init__(self, command: str, destination: str, prompting: Prompting, *, own_connection: bool) -> None:
        """Raises `LinkError`."""
        self.failure: LinkError | None = None
        self.heard = time.monotonic()
        self.bytes_moved = 0
        self._is_attended = prompting is not Prompting.NEVER and (os.isatty(0) or os.isatty(2))
        self._is_connected = False
        self._allowed_seconds = cache(partial(ssh.allowed_seconds, command, destination))
        self._marker = f"\nbenchtui-{secrets.token_hex(8)}\n".encode()
        code = script(self._marker)
        start = f"python3 -I -S -B -c 'import sys;exec(sys.stdin.buffer.read({len(code)}))'"
        self._process = ssh.start(command, destination, start, prompting, own_connection=own_connection)
        self.pid = self._process.pid
        self._outbox: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._outbox.put(code)
        self._writer = FrameWriter(self._outbox.put)
        self._answers: dict[int, Answer] = {}
        self._lock, self._asked = threading.Lock(), 0
        self._stderr_lines: deque[str] = deque(maxlen=20)
        self._drain = threading.Thread(target=self._read_stderr, daemon=True)
        self._drain.start()
        for work in (self._write, self._enforce_timeouts):
            threading.Thread(target=work, name=f"ssh {destination}", daemon=True).start()

    def serve(self, handle: Callable[[list[Any], bytes], None]) -> LinkError:
        """Passes each message that is not a reply to `handle`, until the link ends. Returns why it ended."""
        try:
            reader = FrameReader(self._after_marker())
            while True:
                message, body = reader.receive()
                if message[0] == "answer":
                    self._answers.pop(message[1]).put((message[2], body))
                elif message[0] == "failed":
                    failure = OSError(_ERRORS.get(message[2], errno.EIO), printable(str(message[3])[:200]))
                    self._answers.pop(message[1]).put(failure)
                else:
                    handle(message, body)
        except EOFError:
            self.close(self._why_it_ended())
        except Exception:  # Remote data is untrusted, and may be anything.
            self.close(LinkError("it sent something that is not benchtui's protocol", is_final=True))
        assert self.failure is not None
        return self.failure

    def send(self, *message: object) -> None:
        """Never blocks."""
        if self.failure is None:
            self._writer.send([*message])

    def ask(self, kind: str, *arguments: object) -> Answer:
        answer = Answer()
        with self._lock:
            self._asked += 1
            if self.failure is None:
                self._answers[self._asked] = answer
                self.send(kind, self._asked, *arguments)
            else:
                answer.put(self.failure)
        return answer

    def close(self, why: LinkError) -> None:
        with self._lock:
            if self.failure is not None:
                return
            self.failure = why
            for answer in [*self._answers.values()]:
                answer.put(why)
        self._outbox.put(None)
        self._process.kill()
        self._process.wait()

    def _after_marker(self) -> Callable[[], bytes]:
        """A login script may print anything first."""
        noise = b""
        while self._marker not in noise:
            if len(noise) > _MAX_NOISE_BYTES:
                raise ValueError
            if not (more := self._read()):
                raise EOFError
            noise += more
        self._is_connected = True
        early = noise.partition(self._marker)[2]
        chunks = chain([early] if early else [], iter(self._read, b""))
        return lambda: next(chunks, b"")

    def _read(self) -> bytes:
        assert self._process.stdout is not None
        # A jump host's ssh may outlive ours and keep the pipe open.
        while self.failure is None:
            if os.name == "nt" or select.select([self._process.stdout], [], [], 1)[0]:
                data = self._process.stdout.read(256 * 1024)
                self.heard, self.bytes_moved = time.monotonic(), self.bytes_moved + len(data)
                return bytes(data)
        return b""

    def _write(self) -> None:
        assert self._process.stdin is not None
        with suppress(OSError), self._process.stdin as stream:
            while (data := self._outbox.get()) is not None:
                self.bytes_moved += len(data)
                while data:
                    data = data[stream.write(data) :]

    def _read_stderr(self) -> None:
        assert self._process.stderr is not None
        with io.BufferedReader(self._process.stderr) as stream:  # type: ignore[type-var]
            while line := stream.readline(1000):
                if line.strip() == self._marker.strip():
                    self._stderr_lines.clear()  # They were a login script's.
                elif text := printable(strip_escapes(line.decode(errors="replace")).strip()):
                    self._stderr_lines.append(text)

    def _enforce_timeouts(self) -> None:
        pinged = time.monotonic()
        while self.failure is None:
            time.sleep(0.5)
            if self._is_overdue():
                self.close(LinkError(NO_ANSWER))
            elif time.monotonic() - pinged > _PING_SECONDS:
                pinged = time.monotonic()
                self.send("ping", 0)

    def _is_overdue(self) -> bool:
        silent = time.monotonic() - self.heard
        if self._is_connected:
            return silent > SILENT_SECONDS
        # Whoever is at the terminal may take their time over a prompt, and has Ctrl+C.
        if self._is_attended or silent < _LOGIN_SECONDS:
            return False
        allowed = _LOGIN_SECONDS + self._allowed_seconds()
        return time.monotonic() - self.heard > allowed

    def _why_it_ended(self) -> LinkError:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(1)
        self._drain.join(0.5)
        return ssh.cause(self._process.returncode, [*self._stderr_lines], was_connected=self._is_connected)
