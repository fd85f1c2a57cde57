"""Connecting to the hosts of the app's roots, while ssh can still ask on the terminal."""

import re
import time
from collections.abc import Iterable

from benchtui.watch.remote.host import Host
from benchtui.watch.roots import Root
from tui.output import tell

_START_SECONDS = 2.0
"""How long the app's start waits for hosts that say nothing."""
_CAN_BE_ANSWERED = re.compile(r"password|keyboard-interactive|Host key verification")


def hosts_of(roots: Iterable[Root]) -> list[Host]:
    return [*dict.fromkeys(root.system for root in roots if isinstance(root.system, Host))]


def connect(roots: Iterable[Root]) -> None:
    """All try at once without asking, so that a dead one holds up no other. Those that want an answer then ask."""
    hosts, deadline = hosts_of(roots), time.monotonic() + _START_SECONDS
    if len(hosts) == 1 and all(root.is_remote for root in roots):
        ask_in_turn(hosts)
        return
    for host in hosts:
        host.start(may_ask=False)
    for host in hosts:
        host.wait(max(deadline - time.monotonic(), 0))
    ask_in_turn(
        h for h in hosts if h.failure and h.failure.is_refusal and _CAN_BE_ANSWERED.search(str(h.failure))
    )


def ask_in_turn(hosts: Iterable[Host]) -> None:
    for host in hosts:
        if not host.is_connected:
            tell(f"Connecting to {host.name}")
            host.start(may_ask=True)
            host.wait()
