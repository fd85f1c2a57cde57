import json
import random

import pytest

from benchtui.formats.base import UnreadableError
from benchtui.formats.parsing.documents import documents


def test_a_document_cut_anywhere_keeps_exactly_its_whole_records():
    rng = random.Random(0)
    for _ in range(10):
        records = [
            {"name": "".join(rng.choices('{}[]"\\,x', k=6)), "inner": {"list": [1, 2]}} for _ in range(3)
        ]
        text = json.dumps({"context": {"caches": [{"size": 1}]}, "records": records})
        ends = [text.index(json.dumps(record)) + len(json.dumps(record)) for record in records]
        for cut in range(2, len(text)):
            (found,) = documents(text[:cut])
            assert not found.is_closed
            assert found.content.get("records", []) == records[: sum(end <= cut for end in ends)]


def test_documents_may_be_appended_and_have_text_around_them():
    assert [*documents('Benchmark 1\n{"a": 1}\ndone\n{"a": 2}\n')] == [({"a": 1}, True), ({"a": 2}, True)]


@pytest.mark.parametrize("text", ['{"a": [1,]}', '{"a": [}', '{"a": oops, "b": ['])
def test_damage_is_not_taken_for_a_cut(text):
    with pytest.raises(UnreadableError, match="not valid JSON"):
        [*documents(text)]
