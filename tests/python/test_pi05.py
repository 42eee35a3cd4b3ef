"""π0.5 and π0: their numbers, the folders that they come in, and their refusals."""

import copy

import jax
import ml_dtypes
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from judge import assert_says, check, few_examples, saved
from small_pi05 import PLAIN, with_module

from reference.model import random_inputs, random_weights, set_flags

CORRECTED = with_module(PLAIN)


@st.composite
def models(draw, is_pi05):
    key_heads = draw(st.integers(1, 2))
    return PLAIN.clone(
        patch=draw(st.integers(1, 4)),
        patches_across=draw(st.integers(1, 4)),
        image_depth=draw(st.integers(1, 2)),
        image_heads=draw(st.integers(1, 3)),
        image_head_size=draw(st.integers(4, 18)),
        depth=draw(st.integers(1, 3)),
        heads=key_heads * draw(st.integers(1, 3)),
        key_heads=key_heads,
        head_size=2 * draw(st.integers(1, 10)),
        widths=(draw(st.integers(8, 40)), 2 * draw(st.integers(4, 20))),
        mlps=draw(st.tuples(st.integers(1, 70), st.integers(1, 70))),
        lora_ranks=draw(st.tuples(st.integers(0, 3), st.integers(0, 3))),
        action_size=draw(st.integers(1, 12)),
        is_pi05=is_pi05,
        action_horizon=draw(st.integers(1, 12)),
        max_token_len=draw(st.integers(1, 20)),
        num_steps=draw(st.integers(1, 4)),
    )


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    return saved(CORRECTED, tmp_path_factory.mktemp("pi05"))


@pytest.mark.parametrize("is_pi05", [True, False], ids=["π0.5", "π0"])
@pytest.mark.parametrize("layout", ["trainer", "release"])
@settings(few_examples, max_examples=2)
@given(data=st.data())
def test_a_chunk_agrees_with_flax(motoric, tmp_path_factory, is_pi05, layout, data):
    model, entry = data.draw(models(is_pi05)).clone(layout=layout), "sample"
    if layout == "release":
        model, entry = with_module(model, layout), "sample_corrected"
    policy = saved(model, tmp_path_factory.mktemp("pi05"))
    inputs = random_inputs(model, entry, batch=5, seed=data.draw(st.integers(0, 99)))
    threads = data.draw(st.integers(1, 3))
    check(motoric, model, policy.path, policy.weights, entry, inputs, "--threads", threads)


@pytest.mark.parametrize("key_heads", [1, 4], ids=["q and kv", "qkv"])
def test_lora_is_not_rounded_away_beside_bfloat16_weights(motoric, tmp_path, key_heads):
    """The factors change each weight by less than half of bfloat16's step."""
    model = PLAIN.clone(key_heads=key_heads, lora_ranks=(2, 3), mlps=(3400, 18), vocabulary=3400)

    def stored(path, leaf):
        return leaf / 100 if "lora" in path[-1].key else leaf.astype(ml_dtypes.bfloat16)

    def without_lora(path, leaf):
        return 0 * leaf if "lora" in path[-1].key else leaf

    weights = jax.tree.map_with_path(stored, random_weights(model))
    path, inputs = model.save(weights, tmp_path), random_inputs(model, "sample", batch=3)
    wide = jax.tree.map(lambda leaf: leaf.astype(np.float64), weights)
    check(motoric, model, path, wide, "sample", inputs)
    with pytest.raises(AssertionError, match="sample: actions"):
        check(motoric, model, path, jax.tree.map_with_path(without_lora, wide), "sample", inputs)


def test_the_stages_give_what_the_whole_does(motoric, bundle):
    inputs = random_inputs(CORRECTED, "sample_corrected", batch=4)
    lengths = {"action_horizon": 10, "max_token_len": 13}
    flags = set_flags(CORRECTED.unsaved_settings() | lengths)

    def run(entry, **more):
        return motoric.run(bundle.path, inputs | more, "--entry", entry, *flags)

    is_corrected = np.array([1, 0, 0, 1])
    prefix = run("encode", is_corrected=is_corrected)
    mu = run("correct", **prefix)["mu"]
    actions = run("denoise", mu=mu, is_corrected=is_corrected, **prefix)["actions"]
    whole = run("sample_corrected")["actions"], run("sample")["actions"]
    np.testing.assert_allclose(actions, np.where(is_corrected[:, None, None], *whole), atol=2e-5)


@pytest.mark.parametrize(
    ("folder", "horizon"),
    [("pi05_droid/old/pi05_libero", 10), ("pi05_droid/an_experiment/29999", 15), ("unknown", 50)],
)
def test_a_folders_name_gives_the_configuration(motoric, tmp_path, folder, horizon):
    report = motoric.json("inspect", saved(PLAIN, tmp_path / folder).path)
    assert report["entries"]["sample"]["outputs"]["actions"]["shape"] == ["batch", horizon, 9]
    assert_says(report["entries"]["sample_corrected"]["unavailable"], "--set correction=")


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("tokens", 300, "whole numbers from 0 to 299"),
        ("tokens", -1, "whole numbers from 0 to 299"),
        ("image_mask", 2, "1 for what is there"),
    ],
)
def test_an_input_out_of_its_range_is_refused(refusal, bundle, name, value, cause):
    inputs = random_inputs(CORRECTED, "sample")
    inputs[name][0, 1] = value
    assert_says(refusal(checkpoint=bundle.path, inputs=inputs), name, cause)


def test_a_releases_module_is_verified_too_and_is_not_passed_over_by_diff(motoric, tmp_path):
    saved(with_module(PLAIN, "release"), tmp_path)
    assert_says(motoric.error("diff", tmp_path, tmp_path), "several trees")
    files = (tmp_path / "future_correction_module").rglob("d/*")
    max(files, key=lambda file: file.stat().st_size).write_bytes(b"cut")
    assert_says(motoric.error("verify", tmp_path), "future_correction_module")


def spoil(tree):
    tree["PaliGemma"]["llm"]["layers"]["mlp"]["linear"][0, 2, 3] = np.nan


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (spoil, r"mlp/linear holds nan at \[0, 2, 3\]"),
        (lambda tree: tree.pop("action_in_proj"), "π0-FAST"),
        (lambda tree: tree["PaliGemma"]["llm"]["layers"]["mlp"].pop("linear_lora_b"), "lora_b"),
        (lambda tree: tree["action_in_proj"].update(lora_a=np.ones(2)), "action_in_proj/lora_a"),
    ],
    ids=["NaN in a layer", "no expert", "half of a LoRA", "a LoRA elsewhere"],
)
def test_a_tree_that_does_not_fit_is_refused(refusal, tmp_path, change, cause):
    model = PLAIN.clone(lora_ranks=(1, 0))
    weights = copy.deepcopy(random_weights(model))
    change(weights["params"]["pi0"])
    path = model.save(weights, tmp_path / "policy")
    assert_says(refusal(checkpoint=path, inputs=random_inputs(model, "sample")), cause)
