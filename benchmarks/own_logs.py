"""Reading a large `key=value` log and a long dated table, each against a plain loop."""

import argparse
import random
import sys
import tempfile
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path

from benchmarks import harness, logs
from benchmarks.harness import Figure

_START = datetime(2026, 1, 1)
_PAIR_LOOP = r"""
import re, sys, time
pair, started = re.compile(r"(\w+)=(\S+)"), time.process_time()
with open(sys.argv[1], encoding="utf8") as log:
    for line in log:
        dict(pair.findall(line))
print(time.process_time() - started)
"""
_CSV_LOOP = """
import csv, sys, time
started = time.process_time()
with open(sys.argv[1], newline="") as table:
    for row in csv.DictReader(table):
        pass
print(time.process_time() - started)
"""


def _log_lines(draw: random.Random) -> Iterator[str]:
    """No two lines have the same time, and hardly any the same figures."""
    for at in range(sys.maxsize):
        when = (_START + timedelta(milliseconds=137 * at)).isoformat(" ", "milliseconds")
        yield (
            f"{when} INFO model=net-{at // 80 % 20} batch={2 ** (at // 10 % 8)} iter={at % 10} "
            f"latency_ms={draw.uniform(1, 100):.4f} tok_s={draw.uniform(100, 9000):.2f}\n"
        )


def _measure(what: str, path: Path, loop: str, repeats: int) -> list[Figure]:
    read, plain = ((sys.executable, "-c", code, str(path)) for code in (logs.READ, loop))
    reading, looping = harness.medians(
        repeats, lambda: float(harness.output(read)), lambda: float(harness.output(plain))
    )
    peak, baseline = harness.run(read).peak_megabytes, f"{looping:.1f} s for a plain loop"
    return [
        Figure(what, f"{reading:.1f} s", baseline, f"{reading / looping:.1f}×"),
        Figure(f"{what}, memory", f"{peak:.0f} MB", "", ""),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--megabytes", type=int, default=100, help="of the log; the table has 100 series for each"
    )
    parser.add_argument("--repeats", type=int, default=3)
    arguments, draw = parser.parse_args(), random.Random(0)
    with tempfile.TemporaryDirectory() as folder:
        log, table, lines = Path(folder, "bench.log"), Path(folder, "nights.csv"), _log_lines(draw)
        with log.open("w") as stream:
            size = 0
            while size < arguments.megabytes * 1_000_000:
                size += stream.write(next(lines))
        with table.open("w") as stream:
            stream.write("date,case,latency_ms\n")
            for day in range(100):
                when = (_START + timedelta(day)).isoformat()
                stream.writelines(
                    f"{when},c{n},{draw.gauss(100, 3):.4f}\n" for n in range(arguments.megabytes * 100)
                )
        what = f"key=value log, {arguments.megabytes} MB"
        figures = _measure(what, log, _PAIR_LOOP, arguments.repeats)
        more = logs.one_more_line(str(log), "".join(next(lines) for _ in range(5)))
        figures.append(Figure(f"{what}, one more line", f"{more:.2f} s", "", ""))
        figures += _measure(
            f"CSV, {arguments.megabytes * 10_000:,} rows", table, _CSV_LOOP, arguments.repeats
        )
    harness.print_table(figures)


if __name__ == "__main__":
    main()
