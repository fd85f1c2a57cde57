import os
import random

import numpy as np
import pytest

from benchtui.catalog.once import read_once
from benchtui.tensors.listing import tensor_rows
from benchtui.tensors.listing.name_order import guess_order
from benchtui.watch.roots import Root
from tests.benchtui.formats.arrays.writers import safetensors
from tests.benchtui.tensors.listing import formats

LAYERS = [f"layer_{number}" for number in range(12)]


def blocks(prefix, parts):
    return " ".join(f"{prefix}{n}{part}" for n in (0, 2, 10) for part in (*parts.split(), ""))


GPT2 = blocks("t.h.", ".ln_1 .attn.c_attn .attn.c_proj .attn.0 .ln_2 .mlp.c_fc .mlp.act .mlp.c_proj .mlp")
LLAMA = (
    ".input_layernorm .self_attn.q_proj .self_attn.k_proj .self_attn.o_proj .post_attention_layernorm .mlp"
)
BERT = ".attention.self.query .attention.output.dense .attention.output.LayerNorm .intermediate .output.dense"


@pytest.mark.parametrize(
    "order",
    [
        f"input_ids t.wte t.wpe t.drop {GPT2} t.ln_f t lm_head",
        f"model.embed_tokens {blocks('model.layers.', LLAMA)} model.norm lm_head logits",
        f"embeddings.word_embeddings embeddings {blocks('encoder.layer.', BERT)} encoder pooler",
        f"input embed {blocks('layer_', '_ln_1 _attn _mlp_c_fc _mlp')} anything output",
        "encoder.0 encoder.1 decoder.0 decoder.1",
        "attn_norm-0 ffn_out-0 attn_norm-1 ffn_out-1 result",
        "conv1 bn1 conv2 bn2 fc1 fc2",
        "fc1 relu1 fc2 relu2",
        "conv1 layer1.0 layer1 layer2.0 avgpool fc",
        "fc relu",
        "0_output 1_input 10_embed",
    ],
    ids=range(11),
)
def test_the_guess(order):
    names = order.split()
    shuffled = random.Random(0).sample(names, len(names))
    assert [shuffled[at] for at in guess_order(shuffled)] == names


def test_any_names_are_all_kept():
    rng, words = random.Random(0), ["fc", "ln_", "1", "2", "9" * 30, ".", "_", "wte", "drop", "in", "é", "up"]
    for _ in range(200):
        names = ["".join(rng.choices(words, k=rng.choice([0, 1, 2, 4, 300]))) for _ in range(12)]
        assert sorted(guess_order(names)) == [*range(12)]


def save(folder, names, times):
    folder.mkdir(exist_ok=True)
    for name, time in zip(names, times, strict=True):
        np.save(folder / name, 0)
        os.utime(folder / f"{name}.npy", (1e9 + time, 1e9 + time))


def frame_of(folder):
    return read_once([Root(str(folder))], formats())[0].tensors


def order_in(folder):
    frame = frame_of(folder)
    return frame.values("operator", tensor_rows.in_order(frame)), tensor_rows.order_is_guessed(frame)


@pytest.mark.parametrize(
    ("written", "times", "order", "is_guessed"),
    [
        (LAYERS[::-1], range(12), LAYERS[::-1], False),
        (LAYERS, [number // 2 for number in range(12)], LAYERS, False),
        (sorted(LAYERS), range(12), LAYERS, True),
        (LAYERS, [0] * 12, LAYERS, True),
        (["h.0.mlp", "h.0", "wte"], range(3), ["wte", "h.0.mlp", "h.0"], True),
    ],
)
def test_files_by_their_times(tmp_path, written, times, order, is_guessed):
    save(tmp_path, written, times)
    assert order_in(tmp_path) == (order, is_guessed)


@pytest.mark.parametrize(
    ("keys", "order", "is_guessed"),
    [
        (LAYERS[::-1], LAYERS[::-1], False),
        (sorted(LAYERS), LAYERS, True),
        (["a", "input"], ["a", "input"], False),
    ],
)
def test_the_keys_of_an_archive(tmp_path, keys, order, is_guessed):
    np.savez(tmp_path / "a.npz", **dict.fromkeys(keys, 0))
    assert order_in(tmp_path / "a.npz") == (order, is_guessed)


def test_shards_of_safetensors_are_guessed_as_one(tmp_path):
    for shard in (0, 1):
        header = {key: {"dtype": "U8", "shape": [0], "data_offsets": [0, 0]} for key in LAYERS[shard::2]}
        (tmp_path / f"m-0000{shard + 1}-of-00002.safetensors").write_bytes(safetensors(header, b""))
    assert order_in(tmp_path) == ([f"m/{key}" for key in LAYERS], True)


def test_runs_come_by_path_and_count_from_one(tmp_path):
    for time, run in enumerate(("token_10", "token_2")):
        save(tmp_path / run, "ba", (2 * time, 2 * time + 1))
    frame = tensor_rows.numbered(frame_of(tmp_path))
    rows = tensor_rows.in_order(frame)
    assert frame.values("name", rows) == ["token_2", "token_2", "token_10", "token_10"]
    assert frame.values("order", rows) == [1, 2, 1, 2]
    assert frame.values(*frame.table.order, rows) == [0, 1, 2, 3]
