"""Every credential here is made up."""

import json
import random

import pytest

import benchtui
from benchtui.credentials import MASK, masked
from tests.benchtui.formats.tools.reading import write
from tests.support import opened, write_build, write_junit

SECRET = "MADEUP00000x"
SPELLINGS = [
    *("pretrained=m,api_key={},max_tokens=256", "{{'api_key': '{}', 'n': 1}}", '{{"apiKey":"{}","n":1}}'),
    *('{{\\"api_key\\": \\"{}\\"}}', "--api-key {} --n 1", "--hf-token={} x", "['--token', '{}', '--n']"),
    *(
        "HF_TOKEN={} ./run",
        "env AWS_SECRET_ACCESS_KEY={} ./run",
        "MY_LAB_KEY={} ./run",
        "PGPASSWORD='a {}' psql",
    ),
    *("https://me:{}@host/x", "https://{}@host/repo.git", "redis://:{}@host", "http://h/v1?key={}&n=1"),
    *(
        "http://h/x?a=1&access_token={}",
        "-H 'Authorization: Bearer {}' url",
        "-H 'x-api-key: {}'",
        "curl -u me:{} url",
    ),
    *(
        "password: {}",
        "Namespace(token='{}', n=1)",
        "auth_token={}",
        "got hf_{0}{0}{0} back",
        "a.client_secret = {}",
    ),
    "extra=api_key={}",
    *(
        "HF_TOKEN_READ={} x",
        "GH_PAT={} x",
        "Uid=me;Pwd={};",
        "java -Dapi.key={}",
        "x --pass {}",
        "x --api_key\t{}",
    ),
    *(
        "aws configure set aws_secret_access_key {}",
        "http_proxy=me:{}@proxy x",
        "https://me:p/{}@h",
        "curl -ume:{} h",
    ),
    *(
        "--password=ab&{}",
        "mysql -uroot -p{} db",
        "sshpass -p {} ssh h",
        "redis-benchmark -a {}",
        '[["Authorization","{}"]]',
    ),
]
HARMLESS = [
    *(
        "max_tokens=256",
        "tokenizer=gpt2",
        "eos_token=</s>",
        "use_auth_token=True",
        "api_key=None",
        "token=Hello",
    ),
    *(
        "time_per_token=3.2",
        "first token: 12 ms",
        "num_key_value_heads=8",
        "sort_key=name",
        "key=value",
        "pass=3",
    ),
    *("tests/test_secret::test_password[a]", "git@host:repo", "http://host:8000/v1", "pass@1", "PWD=/data"),
    *(
        "docker run -u 1000:1000 x",
        "ssh://me@host/x",
        "sk-learn",
        "hf_model=bert",
        "--tokens 128",
        "author=me",
        "auth=basic",
        "sig=f32_f32",
    ),
    *(
        "python -u a.py:small",
        "--no-token small",
        "hf_MobileBertForQuestionAnsweringLarge",
        "opt --pass licm",
    ),
    *("cache_key=0a1b2c3d4e5f6a7b", "http://host:8000/a@b", "tokenizer=Qwen2TokenizerFast"),
    "--token --verbose",
]


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_credential_is_masked_and_the_rest_is_kept(spelling):
    rng = random.Random(spelling)
    for _ in range(20):
        before, after = rng.choice(HARMLESS[:-1]), rng.choice(HARMLESS)
        found = masked(f"{before} {spelling.format(SECRET)} {after}")
        assert SECRET not in found and found.count(MASK) == 1
        assert found.startswith(before) and found.endswith(after) and masked(found) == found


@pytest.mark.parametrize("text", HARMLESS)
def test_what_only_sounds_like_one_stays(text):
    assert masked(text) == text


@pytest.fixture
def leaky(tmp_path):
    def lm_eval(model_args):
        config = {"model_args": model_args, "bootstrap_iters": 1}
        return json.dumps(
            {"results": {"t": {"acc,none": 0.5}}, "versions": {"t": 1}, "config": config}, indent=1
        )

    command = {
        "command": f"curl -u me:{SECRET} x {SECRET}",
        "mean": 1,
        "stddev": 0.1,
        "parameters": {"api_key": SECRET},
    }
    context = {"mhz_per_cpu": 1, "num_cpus": 1, "executable": f"b --password {SECRET}", "HF_TOKEN": SECRET}
    benchmark = {"name": "b", "cpu_time": 1, "real_time": 1, "time_unit": "ns", "iterations": 1}
    files = {
        "lm.json": lm_eval({"model": "m", "api_key": SECRET}),
        "old_lm.json": lm_eval(f"model=m,token={SECRET}"),
        "hyperfine.json": json.dumps({"results": [command]}),
        "google.json": json.dumps({"context": context, "benchmarks": [benchmark]}),
        "mine.csv": f"model,api_key,url,password,latency_ms\nm,{SECRET},https://me:{SECRET}@h,987654321,1.5\n",
        "mine.log": f"model=m hf_token={SECRET} latency_ms=1.5\nran x --token {SECRET} latency_ms=2\n",
        "vllm.csv": f"command,latency_ms\nvllm serve --api-key first {SECRET},1.5\n",
    }
    for name, text in files.items():
        write(tmp_path / "runs" / name, text)
    stats = write_build(
        tmp_path / "runs", "b", hf_token=SECRET, error_log=f"401 for https://h/?token={SECRET}"
    )
    write(stats.with_name("state.yaml"), f"sequence_info:\n  oga-load: [--api-key, {SECRET}]\n")
    write_junit(tmp_path / "runs" / "junit.xml", {"t": f"refused api_key={SECRET}"})
    return tmp_path / "runs"


def is_clean(text):
    return SECRET not in text and "987654321" not in text.replace(",", "")


@pytest.mark.parametrize("kind", ["table", "json", "csv", "markdown"])
def test_no_command_prints_one(leaky, command, kind):
    files = sorted(leaky.iterdir())
    printed = [
        command("report", *files, "--wide", "--format", kind),
        command("qa", *files, "--format", kind.replace("csv", "junit")),
        *(command("compare", file, file, "--format", kind) for file in files),
    ]
    assert MASK in printed[0].out.replace("\\", "")
    assert all(is_clean(each.out + each.err) for each in printed)


def test_nor_does_load_or_the_csv_that_report_saves(leaky, command, tmp_path):
    found = benchtui.load(*leaky.iterdir())
    assert len(found.runs) == 9
    assert all(
        is_clean(frame.to_csv()) for frame in (found.runs, found.results, found.checks, found.problems)
    )
    command("report", leaky, "-o", tmp_path / "out")
    (saved,) = (tmp_path / "out").glob("*.csv")
    assert MASK in saved.read_text() and is_clean(saved.read_text())


async def test_nor_does_a_runs_detail(leaky):
    async with opened(leaky / "builds", size=(160, 70)) as user:
        await user.press("2", "enter")
        await user.sees("--api-key ***", "token=***")
        assert is_clean(user.text)


def test_a_rotated_key_splits_no_series(tmp_path, command):
    for name, latency in (("base", 1.5), ("new", 3.5)):
        write(tmp_path / f"{name}.csv", f"model,api_key,latency_ms\nm,{SECRET}{name},{latency}\n")
    changes = command("compare", tmp_path / "base.csv", tmp_path / "new.csv", "--format", "json").json[
        "changes"
    ]
    assert [(change["base"], change["new"]) for change in changes] == [(1.5, 3.5)]
