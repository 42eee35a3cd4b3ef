"""Narrow precisions: their errors, their reports and their stored weights."""

import numpy as np
import orbax.checkpoint as ocp
import pytest
from judge import assert_says, saved
from small_pi05 import PLAIN
from small_world_models import QUADRUPED

import motoric as package
from reference.brax_ppo import BraxPPO
from reference.distill import Distill
from reference.foresight import Foresight
from reference.model import random_inputs, set_flags
from reference.recurrent_ppo import RecurrentPPO
from reference.residual_ppo import ResidualPPO

# The root mean square error, as a share of the output's.
ALLOWED = {"float16": 2e-3, "bfloat16": 2e-2, "int8": 6e-2}
WIDE = {"observation_size": 200, "action_size": 5, "actor_widths": (256, 200), "critic_widths": ()}
CALLS = {
    "brax_ppo": (BraxPPO(), "act"),
    "residual_ppo": (ResidualPPO(**WIDE), "act"),
    "recurrent_ppo": (RecurrentPPO(**WIDE, embedding_size=190, hidden_size=190), "unroll"),
    "distill": (Distill(buffer_capacity=None), "act"),
    "world_model": (QUADRUPED.clone(width=192), "predict"),
    "foresight": (Foresight(hidden_width=200, width=256, hidden_rows=9), "predict"),
    "pi05": (PLAIN.clone(widths=(64, 64), mlps=(600, 600)), "sample"),
}


def error_of(found, exact):
    return max(np.sqrt(np.mean((found[k] - x) ** 2) / np.mean(x**2)) for k, x in exact.items())


@pytest.mark.parametrize("family", CALLS)
def test_each_family_runs_and_is_stored_in_each_precision(motoric, family, tmp_path):
    model, entry = CALLS[family]
    path, settings = saved(model, tmp_path / "run").path, model.unsaved_settings()
    inputs = random_inputs(model, entry, batch=3, time=4)
    exact = package.open(path, **settings).run(entry, **inputs)
    for precision, allowed in ALLOWED.items():
        narrow = settings | {"precision": precision}
        assert 0 < error_of(package.open(path, **narrow).run(entry, **inputs), exact) < allowed
        motoric("convert", path, tmp_path / precision, *set_flags(narrow))
        leaves = motoric.json("inspect", tmp_path / precision, *set_flags(settings))["leaves"]
        assert precision in {leaf["dtype"] for leaf in leaves.values()}
        for own in (settings, narrow):
            assert (
                error_of(package.open(tmp_path / precision, **own).run(entry, **inputs), exact)
                < allowed
            )


def test_stored_int8_weights_are_plain_to_orbax_and_spare_the_ends(motoric, tmp_path):
    original = saved(BraxPPO(), tmp_path / "run").path
    motoric("convert", original, tmp_path / "copy", "--set", "precision=int8")
    wide, narrow = (
        ocp.PyTreeCheckpointer().restore(x)[1]["params"] for x in (original, tmp_path / "copy")
    )
    assert [narrow[f"hidden_{i}"]["kernel"].dtype for i in range(4)] == [
        np.float32,
        np.int8,
        np.int8,
        np.float32,
    ]
    kernel, scale = narrow["hidden_1"]["kernel"], narrow["hidden_1"]["kernel_scale"]
    assert (np.abs(kernel * scale - wide["hidden_1"]["kernel"]) <= scale * 0.5001).all()
    report = motoric.json("accuracy", tmp_path / "copy", "--against", original)
    assert 0 < report["outputs"]["action"]["max_error"] < 0.05


def test_a_traced_policy_is_proven_in_float32_and_runs_narrow(motoric, tmp_path):
    rng = np.random.default_rng(0)
    params = {"a": rng.normal(size=(256, 256)) / 16, "b": rng.normal(size=(256, 2)) / 16}
    obs = rng.normal(size=(4, 256)).astype(np.float32)
    package.trace(lambda p, obs: {"action": abs(obs @ p["a"]) @ p["b"]}, params, obs=obs).save(
        tmp_path / "t"
    )
    motoric("convert", tmp_path / "t", tmp_path / "copy", "--set", "precision=int8")
    exact = package.open(tmp_path / "t").run(obs=obs)
    for name in ("t", "copy"):
        assert (
            0 < error_of(package.open(tmp_path / name, precision="int8").run(obs=obs), exact) < 0.03
        )


def test_an_int8_copy_is_never_taken_for_what_it_is_not(motoric, examples, tmp_path):
    def unit_columns(p, obs):
        return {"action": abs(obs @ (p["a"] / (p["a"] ** 2).sum(0) ** 0.5)) @ p["b"]}

    params = {"a": np.ones((64, 64), np.float32), "b": np.ones((64, 1), np.float32)}
    package.trace(unit_columns, params, obs=np.ones((1, 64))).save(tmp_path / "t")
    motoric("convert", tmp_path / "t", tmp_path / "copy", "--set", "precision=int8")
    motoric("convert", tmp_path / "copy", tmp_path / "bare", "--drop", "a_scale")
    assert_says(motoric.error("bench", tmp_path / "bare"), "a in int8, with no a_scale")
    motoric("convert", tmp_path / "copy", tmp_path / "cast", "--cast", "float16")
    assert package.load(tmp_path / "cast")["a_scale"].dtype == np.float32
    train = ("train", examples / "cartpole/train.yaml", "--out", tmp_path / "run")
    assert_says(motoric.error(*train, "--from", tmp_path / "copy"), "train from the original")
    package.save(tmp_path / "t", params | {"a": 0 * params["a"]}, overwrite=True)
    with pytest.raises(package.Error, match="NaN or infinity"):
        package.open(tmp_path / "t", precision="int8")


def test_sim_compares_with_float32_and_accuracy_follows_its_record(motoric, examples, tmp_path):
    policy, record = examples / "quadruped/policy", tmp_path / "walk.npz"
    episodes = ("sim", policy, "--episodes", 2, "--steps", 50)
    wide = motoric.json(*episodes, "--record", record)
    narrow = motoric.json(*episodes, "--set", "precision=int8")
    assert "float32" not in wide
    assert narrow["float32"]["returns"] == wide["returns"] != narrow["returns"]
    assert_says(motoric(*episodes, "--set", "precision=int8").stdout, "float32  return .* 0 falls")

    report = motoric.json("accuracy", policy, "--set", "precision=int8", "--input", record)
    with np.load(record) as rows:
        errors = (
            package.open(policy, precision="int8").run(state=rows["obs"])["action"] - rows["action"]
        )
    assert report["calls"] == 100
    assert report["outputs"]["action"]["max_error"] == pytest.approx(np.abs(errors).max())
    assert report["outputs"]["action"]["rms_error"] == pytest.approx(np.sqrt(np.mean(errors**2)))
    other = ("accuracy", examples / "cartpole/policy", "--input", record)
    assert_says(motoric.error(*other), "nothing to compare")
    assert_says(
        motoric.error(*other, "--set", "precision=int8"), "no rows that fit the input 'obs'"
    )


def test_the_instruction_set_may_be_capped(motoric, small):
    caps = motoric.error("bench", small.path, "--set", "instruction_set=mmx")
    least = "portable" if "portable" in caps else "neon"
    report = motoric.json("bench", small.path, "--seconds", 0, "--set", f"instruction_set={least}")
    assert report["instruction_set"] == least
