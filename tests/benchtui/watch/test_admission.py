"""A home folder's secrets stay unopened, and on their machine. All of them are made up."""

import json
import subprocess
import sys
import zlib

import pytest

from benchtui.watch.portable.admission import Admission
from benchtui.watch.remote import bundle
from tests.benchtui.formats.tools.reading import rows_of, write
from tests.support import read, stand_in_for_ssh, statuses, wait_for, watching, write_build

SECRET = "MADE-UP-SECRET"
BAIT = f"model=a latency_ms=1.5 note={SECRET}\n"
SECRETS = [
    *(
        ".ssh/id_ed25519",
        ".ssh/notes.log",
        ".gnupg/pubring.kbx",
        ".config/gh/hosts.yml",
        ".docker/config.json",
    ),
    *(".aws/credentials", ".cache/huggingface/token", ".cache/stats.log", ".brand-new-tool/session.log"),
    *(".netrc", ".env", ".bash_history", "id_rsa", "id_rsa.pub", "deploy.pem", "secrets.yml", "app.yaml"),
    *(
        "work/.env.local",
        "work/prod.env",
        "work/state.yaml",
        "work/run.cfg",
        "work/config.json",
        "work/a.yml.bak",
    ),
    *("hf_token.txt", "openai-key.txt", "rootkey.csv", "me_accessKeys.csv", "client_secret_12.apps.json"),
    *("Passwords 2026.csv", "credentials/prod.log", "lab_rsa", "server.key", "kaggle.json", "wandb_api_key"),
    ".cache/lemonade/.env",
    *("bench_api_key.txt", "results_db_password.txt", "perf_token.txt", "test_secrets.xml", "gh-token.md"),
    *(
        "github_pat.txt",
        "smbcredentials",
        "pw.txt",
        "logins.csv",
        "env.production",
        "config.prod.json",
        "zshrc",
    ),
]
RESULTS = [
    *("max_tokens_256.csv", "keyword_benchmark.log", "time_per_token.txt", "first_token.json", "tokens.csv"),
    *("password_hash_bench.json", "keypoints.log", "monkey.txt", "tokenizer_speed.txt", "config_sweep.csv"),
    *(
        "layer.0.attention.key.npy",
        "cls_token.pt",
        "TEST-auth.PasswordTest.xml",
        "rsa_sign.log",
        "id_map.csv",
    ),
    *("forward_pass.csv", "password_hashing.csv", "bench_per_token.txt", "env_a.csv"),
    "MatMul.self_key.3.4.1700000000000000",
]
# Prints every path that the process opens or lists, after a line of its own.
AUDIT = """
import sys
def audit(event, arguments):
    if event in ("open", "os.scandir", "os.listdir", "os.walk") and isinstance(arguments[0], (str, bytes)):
        os.write(log, os.fsencode(arguments[0]) + b"\\n")
import os
log = os.open({log!r}, os.O_WRONLY | os.O_CREAT | os.O_APPEND)
sys.addaudithook(audit)
"""
WATCH = """
from pathlib import Path
from tests.support import statuses, wait_for, watching, write_build
with watching(sys.argv[1]) as catalog:
    for name in ("early", "late"):
        write_build(Path(sys.argv[1], ".cache/lemonade"), name)
        wait_for(lambda: name in statuses(catalog.state.snapshot))
"""


@pytest.fixture
def home(tmp_path):
    home = tmp_path / "home"
    for name in SECRETS:
        write(home / name, BAIT)
    write_build(home / ".cache" / "lemonade", "cached")
    write(home / "work" / "max_tokens_256.csv", "model,latency_ms\na,1.5\n")
    write(
        home / "work" / ".benchmarks" / "Linux" / "0001.json",
        json.dumps({"machine_info": {}, "benchmarks": []}),
    )
    return home


def touched(log, home):
    """The secrets that were opened, and those whose hidden folder was entered."""
    paths = {path.removeprefix(f"{home}/").rstrip("/.") for path in log.read_text().splitlines()}
    assert "work/max_tokens_256.csv" in paths
    closed = {".ssh", ".gnupg", ".config", ".docker", ".aws", ".cache/huggingface", "credentials"}
    return paths & {*SECRETS, *closed}


def test_no_secret_is_opened_while_a_home_folder_is_watched(home, tmp_path):
    code = AUDIT.format(log=str(tmp_path / "opened")) + WATCH
    subprocess.run([sys.executable, "-c", code, home], check=True)
    assert touched(tmp_path / "opened", home) == set()


def test_no_secret_is_opened_over_there_or_crosses_the_link(home, tmp_path, reach, monkeypatch):
    write(home / "github", f"-----BEGIN OPENSSH PRIVATE KEY-----\n{SECRET}\n")
    # Python 3.6 has no audit hooks, so this is the tests' own Python.
    monkeypatch.delenv("BENCHTUI_TEST_FAR_PYTHON", raising=False)
    monkeypatch.setattr(bundle, "_LOADER", AUDIT.format(log=str(tmp_path / "opened")) + bundle._LOADER)
    reach(stand_in_for_ssh(tmp_path / "ssh", f'last="$last | tee {tmp_path}/link"'))
    with watching(f"lab:{home}") as catalog:
        write(home / ".ssh" / "new", BAIT)
        write_build(home / ".cache" / "lemonade", "late")
        wait_for(lambda: {*statuses(catalog.state.snapshot)} >= {"cached", "late", "max_tokens_256.csv"})
    sent = zlib.decompressobj().decompress((tmp_path / "link").read_bytes().split(b"\n", 2)[2])
    assert b"latency_ms" in sent and SECRET.encode() not in sent
    assert touched(tmp_path / "opened", home) == set()


def test_files_says_what_was_not_entered(home):
    with watching(home) as catalog:
        snapshot = catalog.state.snapshot
    why = {row["path"].removeprefix(f"{home}/"): row.get("note") for row in rows_of(snapshot.files)}
    assert {*statuses(snapshot)} == {"cached", "max_tokens_256.csv", "0001.json"}
    assert why[".ssh"] == why[".cache/huggingface"] == "hidden; name it to have it read"
    assert "credential" in why["id_rsa"] and "settings" in why["app.yaml"]


@pytest.mark.parametrize("name", RESULTS)
def test_results_are_not_taken_for_secrets(name):
    assert Admission("/top", []).refusal("/top", name, is_folder=False) is None


@pytest.mark.parametrize("far", ["", "lab:"])
@pytest.mark.parametrize("name", [".env", "secrets.yml", ".brand-new-tool", "credentials"])
def test_a_path_that_is_named_is_read(home, piped, far, name):
    assert len(read(f"{far}{home / name}").results["own"]) == 1


@pytest.mark.parametrize("target", [".ssh", ".ssh/notes.log", "id_rsa", "app.yaml", "credentials/prod.log"])
def test_a_link_opens_nothing_that_a_walk_would_not(home, target):
    (home / "runs").mkdir()
    (home / "runs" / "latest.log").symlink_to(home / target)
    (home / "runs" / "builds").symlink_to(home / ".cache" / "lemonade" / "builds")
    with watching(home / "runs") as catalog:
        assert {*statuses(catalog.state.snapshot)} == {"cached"}


@pytest.mark.parametrize("far", ["", "lab:"])
def test_a_definition_opens_what_it_names_and_no_more(home, piped, far):
    definition = (
        "[format.mine]\nfiles = ['app.yaml', 'secrets.yml', '.brand-new-tool/*.log', '.*', 'work/*']\n"
    )
    write(home / ".brand-new-tool" / "other.txt", BAIT)

    def read_by_it(snapshot):
        return {run.name for run in snapshot.runs_by_id.values() if run.format == "mine"}

    wanted = {"app.yaml", "session.log", "max_tokens_256.csv"}
    with watching(f"{far}{home}") as catalog:
        write(home / "benchtui.toml", definition)
        wait_for(lambda: read_by_it(catalog.state.snapshot) == wanted)
        assert read_by_it(read(f"{far}{home}")) == wanted
        (home / "benchtui.toml").unlink()
        wait_for(lambda: {*statuses(catalog.state.snapshot)} == {"cached", "max_tokens_256.csv", "0001.json"})
