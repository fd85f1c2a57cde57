"""Synthetic nightly runs of `lemonade bench` and llama-bench."""

import json
from datetime import datetime, timedelta

from tests.support import age

FIRST_NIGHT = datetime(2025, 3, 1, 1)


def write_night(folder, night, tps, *, fork="A", cpu="one", version=None, spread=0.01, hour=0, failed=False):
    """`tps` is a figure, or figures by scenario."""
    when = (FIRST_NIGHT + timedelta(days=night, hours=hour)).isoformat() + "Z"
    scenarios = [
        {"name": name, "all_runs_failed": True, "failed_runs": 5}
        if failed
        else {
            "name": name,
            "tps": {"mean": mean, "p50": mean, "min": mean * (1 - spread), "max": mean * (1 + spread)},
        }
        for name, mean in (tps if isinstance(tps, dict) else {"chat": tps}).items()
    ]
    results = [{"recipe": "llamacpp", "backend": "rocm", "scenarios": scenarios}]
    document = {
        "timestamp": when,
        "fork_id": fork,
        "fork_version": version or f"b{night}",
        "hardware": {"cpu": cpu},
        "models": [{"model": "M", "config": {"measurement_runs": 5}, "results": results}],
    }
    return _write(folder / f"{fork}-{cpu}-{night:02}.json", document)


def write_llama_bench(folder, night, tps, gpu):
    record = {"model_filename": "m.gguf", "n_prompt": 512, "n_gen": 0, "avg_ts": tps, "stddev_ts": tps / 500}
    record |= {"gpu_info": gpu, "test_time": (FIRST_NIGHT + timedelta(night)).isoformat() + "Z"}
    return _write(folder / f"{gpu}-{night}.json", [record])


def _write(path, document):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(document))
    age(path)
    return path
