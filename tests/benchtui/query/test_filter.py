import contextlib
import random
from datetime import UTC, datetime

import pytest

from benchtui.query.filter_syntax import parse_filter, quote
from benchtui.query.matching import check_fields, matching_rows
from benchtui.query.query import QueryError, Value
from tests.support import read, write_build


@pytest.fixture(scope="module")
def frame(tmp_path_factory):
    cache = tmp_path_factory.mktemp("cache")
    write_build(cache, "q4_a", checkpoint="org/Llama 3", tps=52.44, max_memory_used_gbyte=3.0)
    write_build(cache, "q8_b", dtype="fp16", seconds_to_first_token=1.5, timestamp=datetime.now(UTC))
    write_build(
        cache, "q2_c", checkpoint="a" * 40 + "!", dtype="bfloat16", device=None, build_status="error", tps=...
    )
    return read(cache).results["lemonade"]


def kept(frame, text):
    terms = parse_filter(text)
    check_fields(terms, [frame])
    return "".join(sorted(name[-1] for name in frame.values("name", matching_rows(frame, terms))))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", "abc"),
        ("LLAMA", "a"),
        ('"llama 3"', "a"),
        ("llama,alpha cpu", "ab"),
        ("-llama", "bc"),
        ("-status:failed", "ab"),
        ("dtype:float16", "b"),
        ("dtype:int4,bf16", "ac"),
        ("type:float", "bc"),
        ("model=llama", ""),
        ("model!=lab/alpha", "ac"),
        ('device:""', "c"),
        ("model,name:q8", "b"),
        ("name:/q[48]_/", "ab"),
        ("tps>20", "a"),
        ("tps>=20", "ab"),
        ("-tps>20", "bc"),
        ("tps:52.4", "a"),
        ("tps>-1", "ab"),
        ("prompt=64", "abc"),
        ("ttft<300ms", "ac"),
        ("ttft>1", "b"),
        ("memory>2.9", "a"),
        ("memory<3GB", ""),
        ("age<7d", "b"),
        ("started<2025-06-01", "ac"),
    ],
)
def test_meaning(frame, text, expected):
    assert kept(frame, text) == expected


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("tsp>1", "no column 'tsp'"),
        ("devise:cpu", "did you mean 'device'"),
        ("tps>", "missing"),
        ("tps > 20", "no spaces"),
        ("tps>fast", "not one"),
        ("ttft<3GB", "not a unit"),
        ("model>3", "holds text"),
        ("age<7", "needs a unit"),
        ('"open', "not closed"),
        ("name:/q[4/", "is wrong"),
        ("name:/q[48]", "closing /"),
        ("model:/(a|aa)+(a|aa)+$/", "too long"),
        ("model:/((a{999}){999}){999}/", "too much"),
    ],
)
def test_mistakes_are_named(frame, text, said):
    with pytest.raises(QueryError, match=said):
        kept(frame, text)


def test_any_text_is_a_filter_or_a_query_error(frame):
    rng = random.Random(3)
    pieces = [*' :,-!=<>"/[(\\*.', "tps", "age", "started", "model", "1", "e999", "ms", "é", "2025-01-01"]
    good = 0
    for _ in range(3000):
        with contextlib.suppress(QueryError):
            kept(frame, "".join(rng.choices(pieces, k=rng.randint(1, 7))))
            good += 1
    assert 300 < good < 2700


def test_terms_are_anded_and_minus_is_the_complement(frame):
    rng = random.Random(4)
    terms = ["llama", "tps>20", "dtype:fp16,int4", "age<1d", "name:/[ab]$/", "memory<9"]
    for _ in range(50):
        first, second = rng.sample(terms, 2)
        assert {*kept(frame, f"{first} -{second}")} == {*kept(frame, first)} - {*kept(frame, second)}


def test_quoting_round_trips():
    rng = random.Random(5)
    for _ in range(1000):
        value = "".join(rng.choices(' ab:,-!=<>"/\\\n', k=rng.randint(1, 6)))
        assert [term.values for term in parse_filter(f"model:{quote(value)}")] == [(Value(value),)]
