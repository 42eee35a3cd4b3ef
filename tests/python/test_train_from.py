"""`motoric train --from` goes on from what JAX's trainers wrote, and from its own runs."""

import json

import numpy as np
import pytest
from judge import assert_says, saved
from training import (
    BRAX,
    BRAX_STEPS,
    HIDDEN_VELOCITIES,
    MIMIC_STEPS,
    MLP,
    command,
    metrics_of,
    state_of,
    train,
)

from reference.brax_ppo import BraxPPO
from reference.mlp_ppo import MlpPPO
from reference.recurrent_ppo import RecurrentPPO
from reference.replay import leaves_of
from reference.residual_ppo import ResidualPPO

SIZES = {"observation_size": 5, "action_size": 1, "actor_widths": (9, 6), "critic_widths": (7,)}
FLAT = BraxPPO(observation_size=5, action_size=1, policy_widths=(9,), value_widths=(7,))
PRIVILEGED = FLAT.clone(observation_size=(("state", 5), ("privileged_state", 8)))
NORMAL = FLAT.clone(distribution="normal", noise_std_type="log")
ROWS = np.random.default_rng(0).normal(size=(4, 5)).astype(np.float32)

# The model, whether its configuration is saved, and the note that it earns.
STARTS = {
    "muon": (MlpPPO(**SIZES, activation="elu"), True, None),
    "adamw": (ResidualPPO(**SIZES, layernorm_eps=0.1), True, None),
    "no_optimizer": (
        RecurrentPPO(**SIZES, embedding_size=6, hidden_size=8, optimizer=None),
        False,
        "no optimiser state",
    ),
    "brax": (
        FLAT.clone(activation="tanh", normalize_observations=False),
        True,
        "no optimiser state",
    ),
    "brax_0.12.1": (FLAT.clone(version="0.12.1"), False, "no optimiser state"),
    "brax_no_critic": (FLAT.clone(version="0.12.3", save_critic=False), True, "no critic.*afresh"),
    "brax_privileged": (PRIVILEGED, True, "8 values of 'privileged_state'.*afresh"),
    "brax_privileged_bare": (PRIVILEGED, False, "critic starts afresh"),
    "brax_normal_bare": (NORMAL, False, "no optimiser state"),
    "brax_quantiles_bare": (NORMAL.clone(quantiles=4), False, "no optimiser state"),
}


def recipe_for(model):
    if not isinstance(model, BraxPPO):
        return MIMIC_STEPS | {"anneal_lr": False}
    return BRAX_STEPS | {"clipping_epsilon_value": 1}


@pytest.fixture(scope="module", params=STARTS)
def start(request, tmp_path_factory):
    model, with_config, note = STARTS[request.param]
    return saved(model, tmp_path_factory.mktemp("start"), with_config=with_config), note


def test_without_learning_the_policy_stays_as_it_was(motoric, tmp_path, start):
    (case, note), run = start, tmp_path / "run"
    frozen = {"lr": 0, "schedule": "adaptive", "desired_kl": 0.01}
    if isinstance(case.model, BraxPPO):
        frozen = {
            "learning_rate": 0,
            "normalize_observations_mode": "ema",
            "normalize_until_count": 0,
        }
    notes = motoric(*command(recipe_for(case.model) | frozen, run, "--from", case.path)).stderr
    if note:
        assert_says(notes, note)
    else:
        assert "afresh" not in notes

    ports = case.model.inputs("act", batch=4, time=1)
    inputs = {next(iter(ports)): ROWS, "noise": ROWS[:, :1]}
    before, after = (motoric.run(path, inputs)["action"] for path in (case.path, run))
    # MuscleMimic's statistics take in 144 more observations, beside 4e7.
    np.testing.assert_allclose(after, before, atol=1e-3)


def test_a_run_from_a_checkpoint_resumes_exactly(motoric, tmp_path, start):
    recipe, flags = recipe_for(start[0].model), ("--from", start[0].path)
    unbroken = train(motoric, recipe, tmp_path / "unbroken", *flags)
    train(motoric, recipe | {"updates": 1}, tmp_path / "run", *flags)
    train(motoric, recipe | {"updates": 2}, tmp_path / "run", *flags)
    resumed = train(motoric, recipe, tmp_path / "run")
    assert state_of(motoric, resumed) == state_of(motoric, unbroken)


def test_a_budget_in_the_checkpoints_configuration_holds_across_a_resume(motoric, tmp_path):
    step, run = saved(MlpPPO(**SIZES), tmp_path / "start").path, tmp_path / "run"
    config = json.loads((step / "config/metadata").read_text())
    config["experiment"] |= {"total_timesteps": 1100, "total_timesteps_is_absolute": True}
    (step / "config/metadata").write_text(json.dumps(config))
    (step / "metadata/metadata").write_text(json.dumps({"global_timestep": 1000}))
    arguments = command(MIMIC_STEPS | {"updates": None, "anneal_lr": False}, run, "--from", step)
    assert [motoric.json(*arguments)["updates"] for _ in range(2)] == [3, 3]


def test_a_checkpoint_that_does_not_fit_is_refused(motoric, small, tmp_path):
    fitting = saved(MlpPPO(**SIZES), tmp_path / "fitting").path
    run = tmp_path / "run"
    for recipe, flags, pattern in (
        (MIMIC_STEPS, ("--from", small.path), "7"),
        (MLP, ("--from", fitting), "another network.*actor_hidden_layers"),
        (BRAX, ("--from", fitting), "of the family mlp_ppo"),
        (MIMIC_STEPS, ("--from", tmp_path / "absent"), "absent"),
        (MIMIC_STEPS, ("--from", fitting, "--expect", "0" * 64), "expect"),
        (MLP, ("--expect", "0" * 64), "--expect.*--from"),
    ):
        message = motoric.error(*command(recipe, run, *flags))
        assert_says(message.replace(str(tmp_path), ""), pattern)
        assert not run.exists()


@pytest.fixture(scope="module")
def finished(motoric, tmp_path_factory):
    """Three updates of two steps each, at whose end the rate has fallen to zero."""
    return train(motoric, MLP | {"anneal_lr": True}, tmp_path_factory.mktemp("finished") / "run")


def test_a_finished_schedule_goes_on_only_if_it_is_reset(motoric, finished, tmp_path):
    run = tmp_path / "run"
    assert_says(motoric.error(*command({}, run, "--from", finished)), "has had all the 144 steps")
    message = motoric.error(*command({"updates": 2}, run, "--from", finished))
    assert_says(message, "reset_lr_schedule_on_resume")

    recipe = {"updates": 2, "reset_lr_schedule_on_resume": True}
    step = train(motoric, recipe, run, "--from", finished)
    assert [row["optimizer/rate"] for row in metrics_of(run)[1:]] == pytest.approx([3e-3, 1.5e-3])
    leaves = leaves_of(motoric.path, step / "train_state")
    counts = [leaves[f"opt_state/inner_state/1/{part}/count"] for part in (0, 2)]
    assert (leaves["step"], *counts) == (4, 10, 4)  # The moments keep their count.
    metadata = json.loads((step / "metadata/metadata").read_text())
    assert (step.name, metadata["global_timestep"]) == ("checkpoint_5", 240)


def test_the_deviation_is_reset_once(motoric, finished, tmp_path):
    recipe, run = {"anneal_lr": False, "reset_std_on_resume": 0.2}, tmp_path / "run"
    train(motoric, recipe | {"updates": 1}, run, "--from", finished)
    assert metrics_of(run)[1]["policy/deviation"] == pytest.approx(0.2, rel=0.01)
    resumed, unbroken = (
        train(motoric, recipe | {"updates": 2}, out, "--from", finished)
        for out in (run, tmp_path / "unbroken")
    )
    assert state_of(motoric, resumed) == state_of(motoric, unbroken)


def test_another_optimiser_starts_afresh(motoric, finished, tmp_path):
    recipe = {"updates": 1, "optimizer_type": "muon"}
    notes = motoric(*command(recipe, tmp_path / "run", "--from", finished)).stderr
    assert_says(notes, "another optimizer_type.*afresh")


def test_our_brax_run_hands_on_its_critic_and_its_optimiser(motoric, tmp_path):
    recipe = BRAX | {"task": HIDDEN_VELOCITIES}
    first = train(motoric, recipe, tmp_path / "first")
    assert "afresh" not in motoric(*command(recipe, tmp_path / "second", "--from", first)).stderr
    notes = motoric(
        *command(recipe | {"restore_value_fn": False}, tmp_path / "third", "--from", first)
    )
    assert_says(notes.stderr, "critic starts afresh", "optimiser starts afresh")


def test_a_recipe_may_keep_the_keys_that_only_the_original_uses(motoric, tmp_path):
    originals = {
        "task_factory": {"name": "ImitationFactory"},
        "resume_from": None,
        "num_updates": 12500,
        "validation": MLP["validation"] | {"measures": ["EuclideanDistance"]},
    }
    notes = motoric(*command(MLP | originals, tmp_path / "run")).stderr
    for key in ("task_factory", "resume_from", "num_updates", "validation.measures"):
        assert key in notes
