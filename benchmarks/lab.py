"""Other machines for benchmarks and tests: this one, behind a real sshd that is started on a pipe."""

import getpass
import os
import shutil
import subprocess
import sys
from pathlib import Path

SSHD = shutil.which("sshd", path="/usr/sbin:/usr/local/sbin")
CAN_START_SSHD = SSHD is not None and (os.geteuid() != 0 or os.path.isdir("/run/sshd"))


def start_lab(folder: Path, proxy: str = "") -> str:
    """Gives the ssh command for the hosts `lab*`. They refuse `locked`, and have no Python on `bare`."""
    folder.mkdir(exist_ok=True)
    for key in ("host", "user", "stranger"):
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / key], check=True)
    (folder / "python3").symlink_to(os.environ.get("BENCHTUI_TEST_FAR_PYTHON") or sys.executable)
    for name, path in (("sshd", f"{folder}:/usr/bin:/bin"), ("bare", "/nowhere")):
        (folder / name).write_text(
            f"HostKey {folder}/host\nAuthorizedKeysFile {folder}/user.pub\nUsePAM no\nStrictModes no\n"
            f"PidFile none\nPasswordAuthentication no\nKbdInteractiveAuthentication no\nPermitUserRC no\n"
            f'ForceCommand PATH={path}; echo Welcome; eval "$SSH_ORIGINAL_COMMAND"\nSetEnv HOME={folder.parent}\n'
        )
    (folder / "known").write_text(f"* {(folder / 'host.pub').read_text()}")
    (folder / "config").write_text(
        f"Host bare\n ProxyCommand {SSHD} -i -f {folder}/bare\n"
        f"Host dead\n ProxyCommand sleep 20\nHost gone\n ProxyCommand false\n"
        f"Host locked\n IdentityFile {folder}/stranger\n"
        f" ProxyCommand sh -c 'echo >>{folder}/logins; exec {SSHD} -i -f {folder}/sshd'\n"
        f"Host * !locked\n IdentityFile {folder}/user\n"
        f"Host *\n ProxyCommand {proxy} {SSHD} -i -f {folder}/sshd\n User {getpass.getuser()}\n"
        f" UserKnownHostsFile {folder}/known\n GlobalKnownHostsFile none\n IdentityAgent none\n"
        f" IdentitiesOnly yes\n RequestTTY force\n"
    )
    return f"ssh -F {folder}/config"
