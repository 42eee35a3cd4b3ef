"""Training by Brax's PPO gives the numbers of the real Brax, which also loads the result."""

import json

import numpy as np
import pytest
from training import BRAX, BRAX_STEPS, CARTPOLE, HIDDEN_VELOCITIES, train

from reference.judges import ask_brax
from reference.replay import assert_close, leaves_of, load, replay, under

LOSS = {
    "entropy_cost": 0.05,
    "discounting": 0.95,
    "reward_scaling": 0.7,
    "gae_lambda": 0.8,
    "clipping_epsilon": 0.1,
    "vf_loss_coefficient": 0.4,
}
NORMAL = {"distribution_type": "normal", "init_noise_std": 0.8}
VARIANTS = {
    "tanh_normal": {"max_grad_norm": 0.3, "normalize_observations_std_eps": 0.01},
    "dict_clipped_value_adaptive": NORMAL
    | {
        "task": HIDDEN_VELOCITIES,
        "clipping_epsilon_value": 0.02,
        "mean_clip_scale": 2.0,
        "learning_rate": 0.008,
        "learning_rate_schedule": "ADAPTIVE_KL",
        "desired_kl": 0.001,
        "normalize_observations_mode": "ema",
    },
    "distributional_frozen_statistics": NORMAL
    | {
        "use_distributional_critic": True,
        "num_quantiles": 5,
        "clipping_epsilon_value": 0.7,
        "state_dependent_std": True,
        "noise_std_type": "log",
        "normalize_advantage": False,
        "normalize_observations_mode": "ema",
        "normalize_until_count": 300,
    },
}
RECIPES = {name: BRAX | LOSS | keys for name, keys in VARIANTS.items()}
ROWS = np.random.default_rng(0).normal(size=(4, 5)).astype(np.float32)


@pytest.fixture(scope="module")
def steps(motoric, tmp_path_factory):
    runs = tmp_path_factory.mktemp("runs")
    steps = {name: train(motoric, recipe, runs / name) for name, recipe in RECIPES.items()}
    steps["tuned"] = train(motoric, BRAX_STEPS, runs / "tuned", "--from", CARTPOLE / "policy")
    return steps


@pytest.fixture(scope="module")
def braxs_actions(steps):
    """By one process, which also leaves its records of training in each run's folder."""
    requests = [("act", step, json.dumps(ROWS.tolist())) for step in steps.values()]
    requests += [("record", steps[k], json.dumps(v), steps[k].parent) for k, v in RECIPES.items()]
    return dict(zip(steps, ask_brax(requests), strict=False))


@pytest.fixture
def replayed(motoric, steps, braxs_actions, tmp_path):
    def run(name, kind):
        keys = {key: value for key, value in RECIPES[name].items() if key not in ("task", "family")}
        folder = steps[name].parent
        recording = load(folder / f"{kind}.npz")
        return replay(motoric.path, steps[name], recording, tmp_path / "out", keys), folder

    return run


@pytest.mark.parametrize("name", RECIPES)
def test_the_loss_and_its_gradient_are_braxs(replayed, name):
    ours, folder = replayed(name, "minibatch")
    assert 0 < ours.results["0/policy/clipped_fraction"] < 1
    assert_close(under("0/", ours.results), load(folder / "minibatch_results.npz"), 2e-6, 1e-4)


@pytest.mark.parametrize("name", RECIPES)
def test_an_update_gives_braxs_weights_statistics_and_rate(motoric, replayed, name):
    ours, folder = replayed(name, "update")
    assert_close(ours.results, load(folder / "update_results.npz"), 2e-6, 1e-4)
    expected = load(folder / "update_checkpoint.npz")
    assert_close(leaves_of(motoric.path, ours.step), expected, 2e-6, 1e-5)


@pytest.mark.parametrize("name", [*RECIPES, "tuned"])
def test_braxs_loader_gives_our_actions(motoric, steps, braxs_actions, name):
    is_dict = name.startswith("dict")
    ours = motoric.run(steps[name], {"state": ROWS[:, :3]} if is_dict else {"obs": ROWS})
    np.testing.assert_allclose(ours["action"], braxs_actions[name], atol=1e-5)
