"""The gradient of each family's entries is JAX's, for every weight and input."""

import functools
import subprocess

import jax
import numpy as np
import pytest
from flax.traverse_util import flatten_dict
from judge import jit, saved
from small_world_models import ARM, BLIND, QUADRUPED

from reference.brax_ppo import BraxPPO
from reference.distill import Distill, Sizes
from reference.foresight import Foresight
from reference.mlp_ppo import MlpPPO
from reference.model import entry_function, normal, random_inputs, saved_tree, set_flags
from reference.recurrent_ppo import RecurrentPPO
from reference.residual_ppo import ResidualPPO

PPO = {"observation_size": 7, "action_size": 3, "critic_widths": (9, 6), "optimizer": None}
BRAX = BraxPPO(
    observation_size=(("state", 5), ("privileged_state", 8)),
    action_size=3,
    policy_widths=(17, 6),
    value_widths=(9,),
)
STUDENT = Sizes(
    action_size=3,
    chunk_size=5,
    image_shape=(13, 8, 2),
    patch=4,
    width=8,
    heads=2,
    mlp_width=9,
    feature_size=6,
    physics_width=5,
    rank=2,
    embedding_widths=(4, 7),
    flow_widths=(10, 18),
    teacher_widths=(11, 5),
)
FORESIGHT = Foresight(
    hidden_rows=6,
    hidden_width=10,
    width=24,
    prefix_rows=4,
    action_size=3,
    action_width=12,
    summary_width=5,
    proprio_size=4,
    proprio_width=6,
    time_width=7,
    num_reducer_heads=2,
    log_var_min=-1.5,
    log_var_max=0.75,
)

# The planner's choice of elites has no gradient, so `plan` is left out.
CASES = {
    "brax_tanh_normal": (BRAX, BRAX.entries),
    "brax_normal": (BRAX.clone(distribution="normal", mean_clip_scale=3.0), ["act"]),
    "mlp": (MlpPPO(**PPO, actor_widths=(17, 6), actor_obs_ind=((4, 7), (0, 2))), MlpPPO.entries),
    "residual": (ResidualPPO(**PPO, actor_widths=(9, 8, 5, 8, 6)), ResidualPPO.entries),
    "recurrent": (
        RecurrentPPO(**PPO, embedding_size=9, hidden_size=18, actor_widths=(6,)),
        RecurrentPPO.entries,
    ),
    "distill": (Distill(sizes=STUDENT, buffer_capacity=2, steps=3), Distill.entries),
    "blind": (BLIND, ["encode"]),
    "quadruped": (QUADRUPED, ["predict"]),
    "cameras": (ARM, ["predict"]),
    "foresight": (FORESIGHT, Foresight.entries),
}


@pytest.fixture(scope="module")
def checkpoint(tmp_path_factory):
    return functools.cache(lambda name: saved(CASES[name][0], tmp_path_factory.mktemp(name)))


def probe(motoric, case, entry, arrays, folder):
    source, target = folder / "in.npz", folder / "out.npz"
    np.savez(source, **arrays)
    settings = set_flags(case.model.unsaved_settings())[1::2]
    program = motoric.path.with_name("gradient_probe")
    subprocess.run([program, case.path, entry, source, target, *settings], check=True, timeout=600)
    with np.load(target) as cotangents:
        return dict(cotangents)


def named(kind, tree):
    return {f"{kind}/{name}": leaf for name, leaf in flatten_dict(tree, sep="/").items()}


@pytest.mark.parametrize(
    ("name", "entry"), [(name, entry) for name, (_, entries) in CASES.items() for entry in entries]
)
def test_the_cotangents_are_jaxs(motoric, checkpoint, tmp_path, name, entry):
    case = checkpoint(name)
    inputs = random_inputs(case.model, entry, batch=5, time=4)
    floats = {key: array for key, array in inputs.items() if array.dtype == np.float32}
    rng = np.random.default_rng(1)

    @jit
    def pull_back(weights, floats, others):
        function = entry_function(case.model, entry)
        outputs, pull = jax.vjp(lambda w, x: function(w, x | others), weights, floats)
        seeds = {key: normal(rng, y.shape).astype(y.dtype) for key, y in outputs.items()}
        return seeds, *pull(seeds)

    with jax.enable_x64():
        wide = jax.tree.map(lambda x: x.astype(np.float64), (case.weights, floats))
        others = {key: inputs[key].astype(np.float64) for key in inputs.keys() - floats.keys()}
        seeds, of_weights, of_inputs = jax.device_get(pull_back(*wide, others))
    expected = named("weight", saved_tree(case.model, of_weights)) | named("input", of_inputs)

    found = probe(motoric, case, entry, named("input", inputs) | named("output", seeds), tmp_path)
    assert {key for key in found if key.startswith("weight/")} <= expected.keys()
    # Float32's roundings, through norms that magnify them. They scale with the terms of a sum, not
    # with the sum, which for a key's bias is zero.
    for key, want in expected.items():
        scale = max(np.abs(want).max(), 0.1)
        np.testing.assert_allclose(found.get(key, 0), want, rtol=0, atol=1e-4 * scale, err_msg=key)
