"""Connects to the hosts of the app's roots, while ssh can still prompt on the terminal."""

import os
import re
import signal
import time
from collections.abc import Iterable
from contextlib import suppress

from benchtui.watch.remote.host import Host
from benchtui.watch.remote.ssh import Prompting, skipped
from benchtui.watch.roots import Root
from tui.output import tell

_START_SECONDS = 2.0
"""How long start-up waits for hosts that do not respond."""
_CONTINUE_SECONDS = 0.1
_CAN_BE_ANSWERED = re.compile(r"password|keyboard-interactive|Host key verification")


def hosts_of(roots: Iterable[Root]) -> list[Host]:
    return [*dict.fromkeys(root.system for root in roots if isinstance(root.system, Host))]


def connect(roots: Iterable[Root]) -> None:
    """Connects in parallel without prompts, so a dead host blocks no other. Those that need input then prompt."""
    hosts, deadline = hosts_of(roots), time.monotonic() + _START_SECONDS
    if len(hosts) == 1 and all(root.is_remote for root in roots):
        ask_in_turn(hosts)
        return
    for host in hosts:
        host.start()
    for host in hosts:
        host.wait(max(deadline - time.monotonic(), 0))
    ask_in_turn(
        h for h in hosts if h.failure and h.failure.is_refusal and _CAN_BE_ANSWERED.search(str(h.failure))
    )


def ask_in_turn(hosts: Iterable[Host]) -> None:
    # While the app runs, asyncio has a handler of its own, which would end it.
    earlier_handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        for host in hosts:
            if not host.is_connected:
                _ask(host)
    finally:
        signal.signal(signal.SIGINT, earlier_handler)


def _ask(host: Host) -> None:
    tell(f"Connecting to {host.name} (Ctrl+C skips it)")
    has_job_control = os.name == "posix"
    host.start(Prompting.NEW_PROCESS_GROUP if has_job_control else Prompting.SAME_PROCESS_GROUP)
    try:
        if has_job_control and (job := host.ssh_pid()):
            _wait_with_terminal(host, job)
        host.wait()
    except KeyboardInterrupt:
        host.close(skipped())
        host.wait()
    if host.failure:
        tell(f"\n{host.name}: {host.failure.strerror}")


def _wait_with_terminal(host: Host, job: int) -> None:
    """Makes ssh the foreground job, as a shell does, so that Ctrl+C does not reach the connected hosts."""
    earlier_handler = signal.signal(signal.SIGTTOU, signal.SIG_IGN)
    try:
        with suppress(OSError):
            os.tcsetpgrp(0, job)
        while not host.wait(_CONTINUE_SECONDS):
            # It stops if it asks before it has the terminal, and on Ctrl+Z, which no shell would notice.
            with suppress(OSError):
                os.killpg(job, signal.SIGCONT)
    finally:
        with suppress(OSError):
            os.tcsetpgrp(0, os.getpgrp())
        signal.signal(signal.SIGTTOU, earlier_handler)
