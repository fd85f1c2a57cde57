"""Starts the user's `ssh` and interprets its errors. Their config applies but for the options below."""

import errno
import os
import re
import shlex
import signal
import subprocess
from collections.abc import Sequence
from enum import Enum, auto

_FOR_EVERY_HOP = (
    # An existing master is used. As the master, our exit would close the user's later sessions.
    "ControlMaster=no",
    # QUIET would hide a refused login, and INFO would mix the server's banner with the causes.
    "LogLevel=ERROR",
    "PermitLocalCommand=no",
)
_OPTIONS = (
    # OpenSSH before 8.7 lacks the next three. `*`, since a list would replace the user's IgnoreUnknown.
    "IgnoreUnknown=*",
    "StdinNull=no",
    "SessionType=default",
    "ForkAfterAuthentication=no",
    "RemoteCommand=none",
    "ClearAllForwardings=yes",
    *_FOR_EVERY_HOP,
)
_PROXY_SHELL = os.path.join(os.path.dirname(__file__), "proxy_shell")
_REFUSED = re.compile(
    r"Permission denied \(|Host key verification failed|authentication failures|Authentication failed"
    r"|Received disconnect from",
    re.IGNORECASE,
)
_SSH_FAILED, _NO_PYTHON = 255, 127
_CONNECT_SETTING = re.compile(r"^(connecttimeout|connectionattempts) (\d+)$", re.MULTILINE)


NO_ANSWER = "it does not answer"


class LinkError(ConnectionError):
    def __init__(self, why: str, *, is_final: bool = False, is_refusal: bool = False) -> None:
        super().__init__(errno.ENOTCONN, why)
        self.is_final = is_final or is_refusal
        """Trying again would not help, or could lock the user out."""
        self.is_refusal = is_refusal


class Prompting(Enum):
    """Whether ssh, and a jump host's ssh, may prompt on the terminal."""

    NEVER = auto()
    SAME_PROCESS_GROUP = auto()  # Ctrl+C ends it together with the command.
    NEW_PROCESS_GROUP = auto()  # The caller hands it the terminal. Ctrl+C then ends this ssh and no other.


def start(
    command: str, destination: str, far_command: str, prompting: Prompting, *, own_connection: bool
) -> "subprocess.Popen[bytes]":
    """Raises `LinkError`."""
    may_ask = prompting is not Prompting.NEVER
    no_prompts = [] if may_ask else ["BatchMode=yes"]
    # A shared connection that has died would keep every new ssh waiting.
    unshared = ["ControlPath=none"] if own_connection else []
    environment = dict(os.environ) if may_ask else {**os.environ, "SSH_ASKPASS_REQUIRE": "never"}
    if os.name == "posix" and os.access(_PROXY_SHELL, os.X_OK):
        environment["BENCHTUI_USER_SHELL"] = os.environ.get("SHELL") or "/bin/sh"
        environment["BENCHTUI_JUMP_OPTIONS"] = " ".join(_flags([*_FOR_EVERY_HOP, *no_prompts, *unshared]))
        environment["SHELL"] = _PROXY_SHELL
    options = ["-T", "-a", "-x", *_flags([*_OPTIONS, *no_prompts, *unshared])]
    try:
        return subprocess.Popen(
            [*shlex.split(command), *options, "--", destination, far_command],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=not may_ask,
            process_group=0 if prompting is Prompting.NEW_PROCESS_GROUP else None,
            env=environment,
        )
    except (OSError, ValueError) as error:
        why = getattr(error, "strerror", error)
        raise LinkError(f"cannot run {command!r}: {why}", is_final=True) from error


def _flags(options: Sequence[str]) -> list[str]:
    return [word for option in options for word in ("-o", option)]


def allowed_seconds(command: str, destination: str) -> float:
    """How long the user's config lets ssh try to connect. 0 if it does not say."""
    try:
        words = [*shlex.split(command), "-G", "--", destination, "true"]
        said = subprocess.run(words, stdin=subprocess.DEVNULL, capture_output=True, timeout=5, check=False)
    except (OSError, subprocess.TimeoutExpired):
        return 0
    settings = dict(_CONNECT_SETTING.findall(said.stdout.decode(errors="replace")))
    return int(settings.get("connecttimeout", 0)) * int(settings.get("connectionattempts", 1))


def skipped() -> LinkError:
    return LinkError("skipped with Ctrl+C", is_final=True)


def cause(status: int | None, said: Sequence[str], *, was_connected: bool) -> LinkError:
    """Why a link ended, from ssh's exit status and its last lines on stderr."""
    if status in (-signal.SIGINT, 128 + signal.SIGINT):
        return skipped()
    if status == _NO_PYTHON:
        return LinkError("it has no python3; 3.6 or later is needed there", is_final=True)
    refusal = next(filter(_REFUSED.search, said), None)
    if refusal and status == _SSH_FAILED and not was_connected:
        return LinkError(refusal, is_refusal=True)
    if unknown := next((line for line in said if "resolve hostname" in line), None):
        return LinkError(f"{unknown.removeprefix('ssh: ')}; a local path can be forced with ./")
    # Where a jump host's ssh failed, ours only adds that its pipe was closed.
    last = next((line for line in reversed(said) if line.startswith("ssh: ")), said[-1] if said else "")
    return LinkError(last.removeprefix("ssh: ") or "the connection ended")
