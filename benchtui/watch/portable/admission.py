"""Which entries below a watched path may be opened or entered. It applies locally and on remote hosts.

A list of forbidden names is never complete. So hidden entries and settings are refused unless a format claims
their name, and what is named like a credential is refused even then.
"""

import os
import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from functools import lru_cache
from pathlib import PurePath

HIDDEN = "hidden; name it to have it read"
SETTINGS = "settings, which may hold a key; name it to have it read"
CREDENTIAL = "named like a key or credential; name it to have it read"

_BACKUP_ENDING = re.compile(r"(?:\.(?:bak|backup|old|orig|save|tmp|txt|\d\d?)|~)$")
_SETTINGS_FILE = re.compile(
    r".*\.(?:ya?ml|toml|ini|cfg|cnf|conf|config|properties|plist)|config|gitconfig"
    r"|(?:.*\.)?(?:config|(?:app)?settings)(?:\.\w+)?\.(?:json|xml)"
)
_KEY_FILE = re.compile(
    r"id_[a-z\d]+|(?:.*[-_.])?(?:rsa|dsa|ecdsa|ed25519)(?:_sk)?|id_(?:rsa|dsa|ecdsa|ed25519).*"
    r"|.*\.(?:pem|key|p8|p12|pfx|ppk|jks|keystore|keytab|kdbx|gpg|pgp|asc|ovpn|env|tfstate|tfvars)"
    r"|_?netrc|pgpass|htpasswd|g?shadow|cookies|(?:.*\.)?kubeconfig|(?:auth|kaggle|cookies)\.json"
    r"|(?:token|keys?|logins|wallet)(?:\.\w+)?|tokens(?:\.json)?|pass|pwd?|jwt|bearer|(?:my|deploy|sa)key"
    r"|env(?:\.(?:local|prod|production|dev|development|staging|test))+"
    # Copies of dotfiles.
    r"|(?:bash|zsh|npm|pypi|yarn|conda|curl|wget|env|open)rc|(?:bash|zsh|fish|python|mysql|psql)_history"
)
_DIGITS = re.compile(r"\d+")
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_SECRET = (
    r"secrets?|\w*credentials?|creds|passwords?|passwd|passphrases?|service ?account|(?:recovery|backup) codes"
    r"|(?:vault|db|admin|root|smtp|ftp) pass|(?:github|gitlab|gh) pat|seed phrase|mnemonic|adminsdk"
    r"|lastpass|bitwarden|keepass"
    r"|(?:api|access|auth|bearer|refresh|priv|private|root|ssh|deploy|hf) ?(?:keys?|tokens?)"
)
_SECRET_ANYWHERE = re.compile(rf"\b(?:{_SECRET})\b")
_SECRET_FOLDER = re.compile(rf"\b(?:{_SECRET})$|^(?:keys|keyrings?|keychains)$")
_ENDS_IN_KEY = re.compile(r"\b(?:keys?|token)(?: (?:old|new|prod|dev|backup|copy))?(?: txt| json| md)?$")
_TOKEN_OF_A_MODEL = re.compile(r"\b(?:per|by|first|next|last|single|one|cls|eos) (?:key|token)\b")
# The last noun says what a file holds: `password_hash_bench` is a result, and `bench_password` is not.
_ABOUT_RESULTS = re.compile(
    r".*\b(?:bench|benchmarks?|perf|latency|throughput|timings?|results?|hashing|sharing)\b"
)
# An attention layer has a `key` and a test suite a `PasswordTest`. Operator dumps end in a timestamp.
_TENSOR_OR_REPORT = re.compile(
    r".*\.(?:np[yz]|pth?|pb|raw|safetensors|\d{10,}(?:\.csv)?)|test-.*\.xml|.*tests?\.xml"
)


@lru_cache(maxsize=1024)
def _refusal_by_name(name: str, is_folder: bool) -> str | None:
    """By the name alone, before any format's claim."""
    lower = name.lower()
    if not is_folder and _TENSOR_OR_REPORT.fullmatch(lower):
        return HIDDEN if name.startswith(".") else None
    spellings = () if is_folder else (lower, _BACKUP_ENDING.sub("", lower))
    if any(map(_KEY_FILE.fullmatch, spellings)) or _has_secret_words(_DIGITS.sub("0", name), is_folder):
        return CREDENTIAL
    if name.startswith("."):
        return HIDDEN
    return SETTINGS if any(map(_SETTINGS_FILE.fullmatch, spellings)) else None


@lru_cache(maxsize=1024)
def _has_secret_words(name: str, is_folder: bool) -> bool:
    """Digits are no words, so the names of a thousand dated folders are one question."""
    words = " ".join(_WORD.findall(name)).lower()
    words = _ABOUT_RESULTS.sub("", _TOKEN_OF_A_MODEL.sub("x", words))
    if is_folder:
        return bool(_SECRET_FOLDER.search(words))
    return bool(_SECRET_ANYWHERE.search(words) or _ENDS_IN_KEY.search(words))


def is_explicit(pattern: str) -> bool:
    """Whether a shell pattern asks for hidden entries or settings by name, as `*.yaml` does and `*` does not."""
    steps = PurePath(pattern.lower()).parts
    return any(map(_is_hidden_name, steps)) or bool(steps and _SETTINGS_FILE.fullmatch(steps[-1]))


def _is_hidden_name(step: str) -> bool:
    return step.startswith(".") and step[1:2].isalnum()


@lru_cache(maxsize=1024)
def _ending_like(name: str, patterns: tuple[tuple[str, ...], ...]) -> list[tuple[str, ...]]:
    return [steps for steps in patterns if fnmatchcase(name, steps[-1])]


class Admission:
    def __init__(self, top: str, claimed_names: Iterable[str], named_file: str | None = None) -> None:
        """`claimed_names` are shell patterns, matched from the end of a path."""
        self._top, self._named_file = top, named_file
        patterns = [PurePath(pattern.lower()).parts for pattern in claimed_names]
        self._settings = tuple(steps for steps in patterns if steps and _SETTINGS_FILE.fullmatch(steps[-1]))
        self._hidden = [
            (step, steps[at + 1 :])
            for steps in patterns
            for at, step in enumerate(steps)
            if _is_hidden_name(step)
        ]

    def refusal(self, folder: str, name: str, *, is_folder: bool) -> str | None:
        """Why this entry is refused, or None if it may be opened."""
        if name == self._named_file:
            return None
        return self._refusal(folder, name, is_folder, self._top)

    def refusal_of_link(self, name: str, target: str, *, is_folder: bool) -> str | None:
        """A symlink is refused if a walk from the common ancestor would refuse its target."""
        top_steps, steps = PurePath(self._top).parts, PurePath(target).parts
        shared = 1
        while shared < min(len(top_steps), len(steps)) and top_steps[shared] == steps[shared]:
            shared += 1
        start = folder = os.path.join(*steps[:shared])
        for at in range(shared, len(steps)):
            reason = self._refusal(folder, steps[at], is_folder or at + 1 < len(steps), start)
            is_claimed_by_link = reason == SETTINGS == _refusal_by_name(name, is_folder)
            if reason and not is_claimed_by_link:
                return f"its target is {reason}"
            folder = os.path.join(folder, steps[at])
        return None

    def _refusal(self, folder: str, name: str, is_folder: bool, top: str) -> str | None:
        reason = _refusal_by_name(name, is_folder)
        if reason == HIDDEN and self._steps_after(name):
            reason = None
        if reason == SETTINGS and self._claims_settings(folder, name):
            reason = None
        parent = folder.rpartition(os.sep)[2]
        if reason or not parent.startswith(".") or folder == top:
            return reason
        # `.cache` is entered only as the way to `.cache/lemonade`.
        is_claimed = any(not rest or fnmatchcase(name.lower(), rest[0]) for rest in self._steps_after(parent))
        return None if is_claimed else HIDDEN

    def _steps_after(self, hidden_name: str) -> list[tuple[str, ...]]:
        """What follows this name in each pattern that claims it."""
        return [rest for step, rest in self._hidden if fnmatchcase(hidden_name.lower(), step)]

    def _claims_settings(self, folder: str, name: str) -> bool:
        patterns = _ending_like(name.lower(), self._settings)
        return any(
            len(steps) == 1 or PurePath(folder.lower()).match(os.path.join(*steps[:-1])) for steps in patterns
        )
