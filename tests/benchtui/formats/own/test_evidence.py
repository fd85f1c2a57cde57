"""A home folder is no benchmark. Whatever else comes to be guessed, these stay out."""

import pytest

from benchtui.watch.local import LocalMachine
from tests import support
from tests.benchtui.formats.own.watched import Watched
from tests.benchtui.formats.tools.reading import rows_of, write

NOT_RESULTS = {
    "clips.jsonl": ("", '{"id": "c1", "duration": 3.25}\n'),
    "train.jsonl": ("", '{"audio_filepath": "a/1.wav", "duration": 3.25, "text": "hello there"}\n'),
    "videos.jsonl": ("", '{"video": "1.mp4", "fps": 29.97, "duration": 8.5}\n'),
    "subtitles.json": ("[", '{"start_ms": 10, "end_ms": 900, "text": "Hello"},\n'),
    "films.csv": ("title,year,runtime,score\n", "A Film,1999,136,8.7\n"),
    "shows.csv": ("id,name,runtime,score\n", "1,A Show,44,7.1\n"),
    "songs.tsv": ("track\tartist\tduration_ms\tenergy\n", "t\ta\t215000\t0.7\n"),
    "class.csv": ("name,score\n", "A,71.5\n"),
    "walks.csv": ("date,distance,duration,speed\n", "2026-01-01,4.5,52.5,5.1\n"),
    "reviews.csv": ("Id,Score,Time,Summary,Text\n", "1,5,1303862400,Good,Very good\n"),
    "features.csv": ("id,f0,f1,f2,label\n", "1,0.5,0.25,0.75,1\n"),
    "weather.csv": ("date,temp,wind (m/s)\n", "2026-01-01,4.5,2.5\n"),
    "taxi.csv": ("trip_time_s,fare,distance\n", "400,12.5,2.5\n"),
    "trades.csv": ("ticker,profit,loss\n", "A,4.5,2.5\n"),
    "model.py~": ("", "best_loss = 1.5\n"),
    "notes.md": ("| model | latency_ms |\n|---|---|\n", "| theirs | 4.5 |\n"),
    "reading.md": ("| title | author | score |\n|---|---|---|\n", "| T | A | 4.5 |\n"),
    "meeting-notes.txt": ("", "aim for latency=5 ms by March\n"),
    "Main.java": ("", "double latency = 4.5;\n"),
    "kernel.cu": ("", "float elapsed_ms = 0.5;\n"),
    "launch": ("#!/bin/sh\n", "run --model=a latency_ms=1.5\n"),
    "train.py.bak": ("import time\n", "best_loss = 1.5\n"),
}
RESULTS = {
    "a.csv": ("n,time\n", "1000,0.25\n"),
    "b.csv": ("threads,runtime\n", "4,12.5\n"),
    "c.csv": ("name,time_ms\n", "sort,12.5\n"),
    "d.csv": ("model,score\n", "m,0.71\n"),
    "timings.csv": ("stage,duration\n", "load,12.5\n"),
    "e.jsonl": ("", '{"question": "Why?", "answer": "So.", "latency": 0.5}\n'),
    "f.jsonl": ("", '{"epoch": 1, "loss": 0.5}\n'),
    "g.jsonl": ("", '{"audio": "a.wav", "text": "hi", "model": "m", "wer": 0.1}\n'),
    "h.log": ("import torch\n", "step=1 loss=0.5\n"),
    "i.resnet50": ("", "resnet50: elapsed=0.5\n"),
    "k.csv": ("image,inference_ms\n", "a.jpg,4.5\n"),
    "l.jsonl": ("", '{"question": "Why?", "answer": "So.", "elapsed": 0.5}\n'),
    "m.csv": ("query,duration\n", "q1,4.5\n"),
    "j.md": ("| kernel | ms |\n|---|---|\n", "| add | 4.5 |\n"),
}


def written(tmp_path, name, texts, rows):
    return write(tmp_path / "home" / name, texts[0] + texts[1] * rows)


@pytest.mark.parametrize("rows", [3, 8000])
@pytest.mark.parametrize("name", NOT_RESULTS)
def test_data_sets_notes_and_code_are_passed_over(tmp_path, name, rows):
    path = written(tmp_path, name, NOT_RESULTS[name], rows)
    snapshot = Watched(path.parent).look()
    assert not snapshot.runs_by_id and not support.read(path.parent).runs_by_id
    assert [row["state"] for row in rows_of(snapshot.files)] == ["skipped"]


@pytest.mark.parametrize("rows", [3, 8000])
@pytest.mark.parametrize("name", RESULTS)
def test_measurements_are_read(tmp_path, name, rows):
    assert len(support.read(written(tmp_path, name, RESULTS[name], rows).parent).results["own"]) == rows


@pytest.mark.parametrize(("name", "why"), [("films.csv", "a data set"), ("notes.md", "notes or code")])
def test_files_says_why_and_naming_it_has_it_read(tmp_path, name, why):
    path = written(tmp_path, name, NOT_RESULTS[name], 3)
    (row,) = rows_of(Watched(path.parent).look().files)
    assert row["note"] == f"looks like {why}; name it to have it read"
    assert len(support.read(path).results["own"]) == 3


def test_a_definition_has_a_data_set_read(tmp_path):
    path = written(tmp_path, "films.csv", NOT_RESULTS["films.csv"], 3)
    watched = Watched(path.parent)
    watched.look()
    write(path.with_name("benchtui.toml"), "[format.films]\nfiles = 'films.csv'\n")
    assert len(watched.look().results["films"]) == 3


@pytest.mark.parametrize("name", ["clips.jsonl", "films.csv"])
def test_only_the_start_of_a_data_set_is_looked_at(tmp_path, monkeypatch, name):
    path = written(tmp_path, name, NOT_RESULTS[name], 100_000)
    for method in ("search", "digest"):
        monkeypatch.delattr(LocalMachine, method)
    (row,) = rows_of(Watched(path.parent).look().files)
    assert "data set" in row["note"]


def test_a_sensors_time_axis_is_no_metric(tmp_path):
    path = write(
        tmp_path / "home" / "imu.csv", "time_s,ax\n" + "".join(f"{at / 100},0.5\n" for at in range(100))
    )
    assert not support.read(path.parent).runs_by_id


def test_a_command_that_finds_nothing_names_the_guessed_file_that_it_could_not_read(
    tmp_path, command, monkeypatch
):
    monkeypatch.setattr("benchtui.formats.own.reader.MAX_BYTES", 10)
    path = written(tmp_path, "bench.log", ("", "latency=1.5\n"), 3)
    assert "bench.log: larger than the limit" in command("report", path.parent).err
