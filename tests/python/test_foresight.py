"""The future correction module: its numbers, its assumptions, and its refusals."""

import copy
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from judge import assert_says, check, check_every_entry, few_examples, saved

from reference.foresight import Foresight
from reference.model import random_inputs

widths = st.sampled_from([1, 8, 16, 17, 64]) | st.integers(1, 70)

HEADS = "num_reducer_heads", "num_future_heads", "transformer_num_heads"
SMALL = Foresight(hidden_rows=6, hidden_width=10, width=24, action_width=20, summary_width=5)


def divisors(n):
    return st.sampled_from([d for d in range(1, n + 1) if n % d == 0])


@st.composite
def models(draw, has_kv_proj):
    width, action_width = (draw(st.sampled_from([6, 12, 15, 16, 34, 48, 72])) for _ in range(2))
    low, high = draw(st.sampled_from([(-20, 20), (-1.5, 0.75), (0.25, 0.5)]))
    return Foresight(
        hidden_rows=draw(widths),
        hidden_width=draw(widths.filter(lambda w: w != width)) if has_kv_proj else width,
        tokens=draw(st.integers(1, 6)),
        width=width,
        prefix_rows=draw(st.integers(1, 18)),
        action_size=draw(widths),
        action_width=action_width,
        summary_width=draw(widths),
        proprio_size=draw(widths),
        proprio_width=draw(widths),
        time_width=draw(widths),
        ff_factors=draw(st.tuples(*[st.integers(1, 4)] * 3)),
        num_reducer_heads=draw(divisors(width)),
        num_future_heads=draw(divisors(width)),
        transformer_num_heads=draw(divisors(action_width)),
        log_var_min=low,
        log_var_max=high,
    )


@pytest.fixture(scope="module")
def module(tmp_path_factory):
    return saved(SMALL, tmp_path_factory.mktemp("foresight"))


@pytest.fixture
def refused(refusal, module):
    def run(*flags, checkpoint=module.path, **changes):
        inputs = random_inputs(SMALL, "predict", batch=2) | changes
        return refusal("--entry", "predict", *flags, checkpoint=checkpoint, inputs=inputs)

    return run


@pytest.mark.parametrize("has_kv_proj", [True, False], ids=["kv_proj", "equal widths"])
@settings(few_examples, max_examples=4)
@given(data=st.data())
def test_every_entry_agrees_with_flax(motoric, has_kv_proj, data):
    check_every_entry(motoric, data.draw(models(has_kv_proj)), data)


def test_empty_and_full_masks_and_a_negative_delay_agree_with_flax(motoric, module):
    inputs = random_inputs(SMALL, "predict", batch=3) | {
        "hidden_mask": np.uint8([[0] * 6, [1] * 6, [0, 0, 0, 0, 1, 0]]),
        "prefix_mask": np.uint8([[1] * 10, [0] * 10, [1] + [0] * 9]),
        "delta_t": np.float32([-2, 0, 9.7]),
    }
    check(motoric, SMALL, module.path, module.weights, "predict", inputs)


def test_head_counts_are_assumed_aloud_until_they_are_set(motoric, module):
    report = motoric.json("inspect", module.path)
    assert report["family"] == "foresight"
    for name in HEADS:
        assert report["settings"][name] == {"value": "4", "source": "default (assumed)"}
    notes = motoric("inspect", module.path, "--set", "num_future_heads=8").stderr
    assert_says(notes, "num_reducer_heads .*assumed")
    assert not re.search("num_future_heads .*assumed", notes)


@pytest.mark.parametrize(("name", "width"), [*zip(HEADS, (24, 24, 20), strict=True)])
def test_heads_that_do_not_divide_the_width_are_named(refused, name, width):
    assert_says(refused("--set", f"{name}=7"), name, r"\b7\b", rf"\b{width}\b")
    assert_says(refused("--set", f"{name}=0"), name)


def test_bounds_in_the_wrong_order_are_named(refused):
    message = refused("--set", "log_var_min=2", "--set", "log_var_max=-2")
    assert_says(message, "log_var_min", "log_var_max")


def test_the_gru_encoder_is_refused_by_name(refused, module, tmp_path):
    weights = copy.deepcopy(module.weights)
    encoder = weights["params"]["action_encoder"]
    del encoder["block"]
    encoder["gru0"] = {"dense_h": {"kernel": np.ones((5, 15), np.float32)}}
    assert_says(refused(checkpoint=SMALL.save(weights, tmp_path / "run")), r"\bGRU\b")


def test_the_segment_mean_reducer_is_refused_by_name(refused, module, tmp_path):
    weights = copy.deepcopy(module.weights)
    del weights["params"]["token_reducer"]
    assert_says(refused(checkpoint=SMALL.save(weights, tmp_path / "run")), "segment.mean")


@pytest.mark.parametrize(
    ("name", "shape"),
    [("hidden", (2, 10, 6)), ("hidden_mask", (2, 7)), ("prefix_mask", (2, 9)), ("delta_t", (3,))],
)
def test_an_input_that_does_not_fit_the_others_is_named(refused, name, shape):
    dtype = np.uint8 if name.endswith("mask") else np.float32
    assert_says(refused(**{name: np.ones(shape, dtype)}), name)


def test_a_mask_with_a_gap_is_named(refused):
    mask = np.uint8([[0, 1] * 5] * 2)
    assert_says(refused(prefix_mask=mask), "'prefix_mask' is not a valid mask")
