"""How a log ended, whatever wrote it. The logs are synthetic."""

import random

import pytest

from benchtui.formats.endings.reader import ending_of
from benchtui.model import Status
from tests.support import age, read

WORK = "".join(f"step={step} loss={3 - step / 100:.2f}\n" for step in range(10, 60, 10))
MORE_WORK = "step=60 loss=2.40\nstep=70 loss=2.30\n"
TRACEBACK = (
    'Traceback (most recent call last):\n  File "a.py", line 2, in <module>\n    f(x, "out of memory")\n'
)
DEATHS = [
    (TRACEBACK + "KeyError: 'x'\n", "failed", "KeyError: 'x'"),
    (TRACEBACK + "mine.Diverged: at 50\n", "failed", "mine.Diverged"),
    (TRACEBACK, "failed", "a traceback"),
    (
        "".join(f"[rank1]: {line}\n" for line in (TRACEBACK + "OSError: full").split("\n")),
        "failed",
        "OSError: full",
    ),
    (TRACEBACK + "ValueError: a\n" + TRACEBACK + "torch.x.ChildFailedError: \n", "failed", "ValueError: a"),
    ("\r 40%|##| 4/10 [00:01<00:01]" + TRACEBACK + "TypeError: t\n", "failed", "TypeError"),
    ("run.sh: line 3:  81 Segmentation fault      (core dumped) ./a\n", "failed", "Segmentation"),
    (
        "terminate called after throwing an instance of 'std::bad_alloc'\nAborted (core dumped)\n",
        "failed",
        "bad_alloc",
    ),
    ("Fatal Python error: Illegal instruction\n", "failed", "Illegal"),
    ("CUDA error: an illegal memory access was encountered\n", "failed", "CUDA error"),
    ("Memory access fault by GPU node-2 on address 0x7f00. Reason: Page not present\n", "failed", "GPU"),
    ("[E ProcessGroupNCCL.cpp:563] Watchdog caught collective operation timeout: x\n", "failed", "Watchdog"),
    ("RESOURCE_EXHAUSTED: Out of memory while trying to allocate 9 bytes\n", "failed", "RESOURCE"),
    ("Command exited with non-zero status 3\n", "failed", "status 3"),
    (
        "[ERROR] [launch.py:434:sigkill_handler] ['python'] exits with return code = -9\n",
        "failed",
        "return code",
    ),
    ("run.sh: line 2: 77 CPU time limit exceeded python a.py\n", "failed", "CPU time"),
    ("Killed\n", "killed", "Killed"),
    (
        "job.sh: line 9: 4711 Killed     python a.py\nslurmstepd: error: Detected 1 oom_kill event\n",
        "killed",
        "oom_kill",
    ),
    (
        "slurmstepd: error: *** JOB 7 ON n1 CANCELLED AT 2026-03-01T10:00:00 DUE TO TIME LIMIT ***\n",
        "killed",
        "TIME",
    ),
    ("step=60 loss=nan\n", "failed", "loss is NaN"),
    ("{'loss': 0.0, 'grad_norm': nan, 'epoch': 0.5}\n", "failed", "grad_norm is NaN"),
]
AFTERMATH = [
    "",
    "Done\n",
    "Job finished at Mon Mar  2 10:00:00 2026\n",
    "wandb: Run summary:\nwandb:  loss 0.31\n",
    "real\t0m3.1s\nuser\t0m2.0s\n",
    "Job ID: 12\nCores: 4\nCPU Efficiency: 12.5% of 00:10:00\n",
    " 40%|##| 4/10 [00:01<00:01, loss=2.5]\n",
]


@pytest.mark.parametrize(("text", "status", "cause"), DEATHS)
def test_a_death_is_named_whatever_follows_it(text, status, cause):
    for aftermath in AFTERMATH[: -1 if "NaN" in cause else None] if text != TRACEBACK else [""]:
        ending = ending_of(WORK + text + aftermath)
        assert (ending.status, cause in ending.note) == (status, True), aftermath


@pytest.mark.parametrize(
    "text", [text for text, _, cause in DEATHS if cause not in ("a traceback", "grad_norm is NaN")]
)
def test_an_error_that_the_log_survives_is_no_failure(text):
    ending = ending_of(WORK + text + MORE_WORK)
    assert (ending.status, "went on after" in ending.note) == (Status.ENDED, "nan" not in text)


@pytest.mark.parametrize(
    ("text", "status"),
    [
        (WORK, "ended"),
        (WORK + "Training complete.\n", "finished"),
        (WORK + "exit status: 0\n", "finished"),
        (WORK + "Exception ignored in: <function f>\n" + TRACEBACK + "OSError: closed\n", "ended"),
        (WORK + "CUDA out of memory at batch 64, skipping\n", "ended"),
        ("step 100/200 loss 1.5\nstep 150/200 loss 1.4\n", "finished"),
        ("step 50/200 loss 1.5\nstep 100/200 loss 1.4\n", "incomplete"),
        ("step 50/200 loss 1.5\nstep 100/200 loss 1.4\nEarly stopping at step 100\n", "finished"),
        ("Epoch 3/10\n100%|##| 9/9 [00:01]\n", "incomplete"),
        ("100%|##| 9/9 [00:01]\n", "ended"),
        (WORK + "Training finished unsuccessfully\n", "ended"),
        (WORK + "Epoch 1 training complete\n", "ended"),
        (WORK + TRACEBACK + "OSError: x\nstep=60 loss=2.4\n", "failed"),
        (WORK + "run.sh: line 2: 77 Killed      python a.py\nTraining complete\n", "killed"),
        (WORK + "run.sh: line 2: 77 Killed      sleep 100\nBenchmark complete\n", "finished"),
        (WORK + "git diff returned exit code 1\nTraining complete\n", "finished"),
        (WORK + "No CUDA out of memory errors\n", "ended"),
        ((WORK + "Benchmark complete\n") * 2, "finished"),
        ("loss=2.5\nEvaluation complete\nloss=2.4\nEvaluation complete\n", "ended"),
    ],
)
def test_only_evidence_gives_a_tick(text, status):
    assert ending_of(text).status == status


@pytest.mark.parametrize("seed", range(10))
def test_how_a_log_is_saved_changes_nothing(tmp_path, seed):
    rng = random.Random(seed)
    text, status, cause = rng.choice(DEATHS[:2] + DEATHS[6:-1])
    prefix, end = rng.choice(["", "2026-03-01T10:00:00Z ", "\x1b[0m"]), rng.choice(["\n", "\r\n"])
    lines = (WORK * rng.choice([1, 400]) + text).splitlines()
    path = tmp_path / "a.log"
    path.write_bytes(
        "".join(prefix + line + end for line in lines).encode(rng.choice(["utf-8-sig", "utf-16"]))
    )
    age(path)
    (run,) = read(tmp_path).runs_by_id.values()
    assert (run.status, cause in run.note) == (status, True)
