"""The depth-camera student and its teacher: their numbers, their refusals, and the buffer."""

import copy
import re
import shutil

import numpy as np
import pytest
import tensorstore
from hypothesis import given, settings
from hypothesis import strategies as st
from judge import assert_says, check, check_every_entry, few_examples, saved

from reference.distill import Distill, Sizes
from reference.model import random_inputs

widths = st.sampled_from([3, 8, 16, 17, 33, 64]) | st.integers(2, 70)

SMALL = Sizes(
    action_size=3,
    chunk_size=4,
    image_shape=(12, 20, 1),
    patch=4,
    width=8,
    blocks=1,
    heads=2,
    mlp_width=9,
    flow_widths=(10, 11),
)


@st.composite
def models(draw):
    patch, heads = draw(st.integers(1, 8)), draw(st.integers(1, 5))
    # Up to six patches, and a remainder that the encoder drops.
    side = st.integers(patch, 7 * patch - 1)
    sizes = Sizes(
        proprio_size=draw(st.integers(1, 30)),
        privileged_size=draw(st.integers(1, 7)),
        action_size=draw(st.integers(1, 18)),
        chunk_size=draw(st.integers(1, 19)),
        image_shape=(draw(side), draw(side), draw(st.integers(1, 4))),
        patch=patch,
        width=heads * draw(st.integers(3, 20)),
        blocks=draw(st.integers(1, 3)),
        heads=heads,
        rank=draw(st.integers(1, 9)),
        **{name: draw(widths) for name in ("mlp_width", "feature_size", "physics_width")},
        **{
            name: draw(st.tuples(widths, widths))
            for name in ("embedding_widths", "flow_widths", "teacher_widths")
        },
    )
    capacity = draw(st.sampled_from([None, 1, 9]))
    return Distill(sizes, buffer_capacity=capacity, steps=draw(st.integers(1, 5)))


@pytest.fixture(scope="module")
def student(tmp_path_factory):
    return saved(Distill(SMALL, buffer_capacity=50), tmp_path_factory.mktemp("distill"))


@pytest.fixture
def inputs(student):
    return random_inputs(student.model, "act", batch=2)


@settings(few_examples, max_examples=5)
@given(model=models(), data=st.data())
def test_every_entry_agrees_with_flax(motoric, model, data):
    check_every_entry(motoric, model, data)


@pytest.mark.parametrize(
    "model",
    [
        Distill(buffer_capacity=1, steps=10),
        Distill(SMALL._replace(blocks=11), buffer_capacity=1),  # As text, 10 sorts before 2.
    ],
    ids=["the arm's sizes", "eleven blocks"],
)
def test_a_large_student_agrees_with_flax(motoric, model, tmp_path):
    large = saved(model, tmp_path)
    check(motoric, model, large.path, large.weights, "act", random_inputs(model, "act"))


def test_the_inputs_sizes_win_over_the_buffers(motoric, student):
    model = student.model.clone(sizes=SMALL._replace(chunk_size=7, image_shape=(14, 23, 1)))
    check(motoric, model, student.path, student.weights, "act", random_inputs(model, "act"))


@pytest.mark.parametrize("ending", ["", ".safetensors"])
def test_a_copy_for_acting_keeps_the_buffers_sizes_in_one_row(
    motoric, student, inputs, tmp_path, ending
):
    lean = tmp_path / f"lean{ending}"
    motoric("convert", student.path, lean, "--inference")
    before, after = (motoric.json("inspect", path) for path in (student.path, lean))
    name = "buffer/vision_obs"
    assert before["leaves"][name]["shape"][0] == 50
    assert after["leaves"][name]["shape"] == [1, *before["leaves"][name]["shape"][1:]]
    assert after["entries"]["act"] == before["entries"]["act"]
    check(motoric, student.model, lean, student.weights, "act", inputs)


def test_settings_give_the_sizes_that_no_input_does(motoric, student):
    flags = ["--set", "image_size=13x21", "--set", "chunk_size=9"]
    ports = motoric.json("inspect", student.path, *flags)["entries"]["act"]["inputs"]
    assert ports["depth"]["shape"] == ["batch", 13, 21, 1]
    assert ports["noise"]["shape"] == ["batch", 9, 3]


@pytest.mark.parametrize(
    ("depth", "patterns"),
    [
        (np.ones((2, 12, 24, 1), np.float32), [r"12\D+24"]),
        (np.ones((2, 3, 20, 1), np.float32), [r"3\D+20"]),
        (np.ones((2, 12, 20, 3), np.float32), [r"12, 20, 3\]"]),
        (np.ones((2, 1, 12, 20), np.float32), [r"1, 12, 20\]"]),
        (np.ones((2, 12, 20), np.float32), [r"2, 12, 20\]"]),
        (np.ones((2, 12, 20, 1), np.uint8), ["uint8", "float"]),
        (np.ones((2, 12, 20, 1), np.uint16), ["uint16", "float"]),
    ],
    ids=["too wide", "under a patch", "colour", "channels first", "no channel", "uint8", "uint16"],
)
def test_a_wrong_image_is_named(refusal, student, inputs, depth, patterns):
    message = refusal("--entry", "act", checkpoint=student.path, inputs=inputs | {"depth": depth})
    assert_says(message, "depth", *patterns)


@pytest.mark.parametrize(
    "setting", ["steps=0", "steps=2.5", "chunk_size=0", "image_size=16x16", "image_size=12"]
)
def test_a_setting_that_cannot_be_right_is_named(motoric, student, setting):
    message = motoric.error("bench", student.path, "--entry", "act", "--set", setting)
    assert_says(message, setting.split("=")[0])


def test_heads_that_do_not_divide_the_width_are_named(refusal, student, inputs, tmp_path):
    weights = copy.deepcopy(student.weights)
    block = weights["params"]["student"]["VisionEncoder_0"]["EncoderBlock_0"]["SelfAttention_0"]
    for name in "query", "key", "value":
        block[name] = {
            "kernel": np.ones((8, 3, 2), np.float32),
            "bias": np.ones((3, 2), np.float32),
        }
    block["out"]["kernel"] = np.ones((3, 2, 8), np.float32)
    checkpoint = student.model.save(weights, tmp_path / "run")
    message = refusal("--entry", "act", checkpoint=checkpoint, inputs=inputs)
    assert_says(message, "SelfAttention_0", r"\b3\b", r"\b8\b")


@pytest.mark.parametrize("chunk", [b"not what zstd wrote", None], ids=["damaged", "absent"])
def test_the_student_acts_whatever_became_of_the_buffers_bytes(
    motoric, student, inputs, chunk, tmp_path
):
    checkpoint = shutil.copytree(student.path, tmp_path / student.path.name)
    spec = {"driver": "ocdbt", "base": f"file://{checkpoint}/default/"}
    store = tensorstore.KvStore.open(spec).result()
    keys = [key for key in store.list().result() if re.fullmatch(rb"buffer\.\w+/[\d.]+", key)]
    assert len(keys) == 6
    for key in keys:
        store.write(key, chunk).result()

    assert_says(motoric.error("inspect", checkpoint, "--sha256"), "buffer")
    np.testing.assert_array_equal(
        motoric.run(checkpoint, inputs, "--entry", "act")["actions"],
        motoric.run(student.path, inputs, "--entry", "act")["actions"],
    )
