"""`motoric train`, as its users meet it."""

import contextlib
import json
import pathlib
import random
import shutil
import signal
import subprocess
import time

import numpy as np
import pytest
from judge import assert_says
from training import (
    BRAX,
    CARTPOLE,
    HIDDEN_VELOCITIES,
    MLP,
    RECURRENT,
    RESIDUAL,
    command,
    metrics_of,
    state_of,
    train,
)

from reference.model import set_flags
from reference.replay import leaves_of

FIXTURES = pathlib.Path(__file__).resolve().parents[1] / "fixtures"
# Short episodes, pushes and noise, so that every part of the state matters.
EVENTFUL = {"task": HIDDEN_VELOCITIES}
SHORT_EPISODES = ("--set", "episode_steps=17", "--set", "noise_level=1")
STATEFUL = {
    "brax": BRAX | EVENTFUL | {"learning_rate_schedule": "adaptive_kl"},
    "recurrent": RECURRENT | EVENTFUL | {"optimizer_type": "muon", "anneal_lr": True},
}
both_systems = pytest.mark.parametrize("recipe", [BRAX, RECURRENT], ids=["brax", "recurrent"])


def outcome_of(motoric, step):
    return step.name, state_of(motoric, step), (step.parent / "metrics.csv").read_text()


def files_of(run):
    return {file: file.read_bytes() for file in run.rglob("[!.]*") if file.is_file()}


@contextlib.contextmanager
def running(motoric, arguments, run, rows):
    """A run whose metrics.csv has reached this many rows. It is killed when the block ends."""
    words, file = [str(word) for word in (motoric.path, *arguments)], run / "metrics.csv"
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(words, text=True, **pipes) as process:
        try:
            while process.poll() is None:
                with contextlib.suppress(FileNotFoundError):
                    if file.read_text().count("\n") > rows:
                        break
                time.sleep(0.001)
            yield process
        finally:
            process.kill()


@pytest.mark.parametrize("name", STATEFUL)
def test_a_run_that_is_killed_ends_as_an_unbroken_one(motoric, tmp_path, name):
    recipe = STATEFUL[name] | {"updates": 40, "checkpoint_interval": 2}
    unbroken = train(motoric, recipe, tmp_path / "unbroken", *SHORT_EPISODES)

    run, moments, statuses = tmp_path / "broken", random.Random(0), []
    for rows in (0, 1, 2, 3, *sorted(moments.sample(range(4, 36), 6))):
        arguments = command(recipe, run, *SHORT_EPISODES, threads=1 + rows % 3)
        with running(motoric, arguments, run, rows) as process:
            time.sleep(moments.uniform(0, 0.01))
        statuses.append(process.returncode)
    assert {-signal.SIGKILL} <= set(statuses) <= {-signal.SIGKILL, 0}

    mended = train(motoric, recipe, run, *SHORT_EPISODES)
    assert outcome_of(motoric, mended) == outcome_of(motoric, unbroken)
    folders = [{p.name for p in each.parent.iterdir() if p.is_dir()} for each in (mended, unbroken)]
    assert folders[0] == folders[1]


@pytest.mark.parametrize("name", STATEFUL)
def test_threads_change_nothing_and_the_seed_does(motoric, tmp_path, name):
    recipe = STATEFUL[name] | {"num_envs": 64, "batch_size" if name == "brax" else "num_steps": 64}
    one, three, other = (
        outcome_of(
            motoric,
            train(motoric, recipe | {"seed": seed}, tmp_path / f"{seed}_{n}", threads=n),
        )
        for seed, n in ((0, 1), (0, 3), (1, 1))
    )
    assert one == three
    assert one[2] != other[2]


@both_systems
def test_a_run_keeps_its_folder_to_itself_and_saves_at_ctrl_c(motoric, tmp_path, recipe):
    run = tmp_path / "run"
    endless = command(recipe | {"updates": 10**8}, run)
    with running(motoric, endless, run, rows=3) as process:
        assert_says(motoric.error(*endless), f"another run .process {process.pid}")
        process.send_signal(signal.SIGINT)
        assert_says(process.communicate()[0], "Stopped after", "same command goes on")
    assert process.returncode == 0

    enough = recipe | {"updates": int(metrics_of(run)[-1]["update"]) + 2}
    resumed, unbroken = (train(motoric, enough, out) for out in (run, tmp_path / "unbroken"))
    assert outcome_of(motoric, resumed) == outcome_of(motoric, unbroken)


@pytest.mark.parametrize(
    ("recipe", "key", "per_update"),
    [
        (BRAX, "updates", 1),
        (BRAX, "num_timesteps", 96),
        (MLP, "updates", 1),
        (MLP, "total_timesteps", 48),
    ],
)
def test_a_run_can_be_made_longer(motoric, tmp_path, recipe, key, per_update):
    short, long = (recipe | {"updates": None, key: updates * per_update} for updates in (2, 5))
    run = tmp_path / "run"
    train(motoric, short, run)
    assert_says(motoric(*command(short, run)).stderr, "has had its 2 updates")

    longer, unbroken = (train(motoric, long, out) for out in (run, tmp_path / "unbroken"))
    assert state_of(motoric, longer) == state_of(motoric, unbroken)
    assert [row["update"] for row in metrics_of(run)] == list(range(6))


@both_systems
def test_a_run_is_resumed_only_with_its_own_recipe_and_task(motoric, tmp_path, recipe):
    task = shutil.copytree(CARTPOLE, tmp_path / "task") / "random_starts.yaml"
    run = tmp_path / "run"
    train(motoric, recipe, run)
    before, longer = files_of(run), recipe | {"updates": 4, "task": str(task)}

    def refusal(changes=(), *flags):
        message = motoric.error(*command(longer | dict(changes), run, *flags))
        assert files_of(run) == before
        return message

    assert_says(refusal({"num_envs": 4}), r"num_envs 8 \(not 4\)", "--from")
    assert_says(refusal({"seed": 1}), "seed 0")
    assert_says(refusal({"family": "mlp_ppo"}), f"of the family {recipe['family']}")
    assert_says(refusal({}, "--from", CARTPOLE / "policy"), "holds a run with --from")
    assert_says(refusal({}, "--set", "noise_level=1"), "another robot file")
    for file, old, new in (
        (task, "weight: -", "weight: -1"),
        (task.with_name("scene.xml"), 'mass="', 'mass="1'),
    ):
        text = file.read_text()
        file.write_text(text.replace(old, new))
        assert_says(refusal(), "another robot file or scene")
        file.write_text(text)

    other = tmp_path / "scene: #2.xml"
    other.write_text(task.with_name("scene.xml").read_text().replace('mass="', 'mass="1'))
    assert_says(refusal({}, "--scene", other), "another robot file or scene")

    task.write_bytes(
        b"# A comment, and Windows' line ends\r\n" + task.read_bytes().replace(b"\n", b"\r\n")
    )
    assert motoric.json(*command(longer, run))["update"] == 4


@pytest.mark.parametrize("name", ["brax", "musclemimic"])
def test_a_run_of_the_first_format_goes_on_from_its_weights(motoric, tmp_path, name):
    stored = shutil.copytree(FIXTURES / "run_v1", tmp_path / "stored")
    run = stored / name
    before = leaves_of(motoric.path, run)
    motoric("train", stored / f"{name}.yaml", "--out", run, "--set", "updates=3")

    # One step of Adam, at a rate of at most 1e-3.
    after = leaves_of(motoric.path, run)
    moves = [
        np.abs(after[k] - before[k]).max()
        for k in before
        if k.endswith("kernel") and not k.startswith("opt_state")
    ]
    assert 0 < max(moves) < 2e-3


@pytest.mark.parametrize("recipe", [BRAX, MLP, RESIDUAL, RECURRENT], ids=lambda r: r["family"])
def test_a_run_opens_as_a_checkpoint_whose_policy_ignores_the_critics_terms(
    motoric, tmp_path, recipe
):
    run, lean = tmp_path / "run", tmp_path / "lean"
    train(motoric, recipe | {"task": HIDDEN_VELOCITIES}, run)
    motoric("verify", run)
    motoric("convert", run, lean, "--inference")
    assert motoric.json("inspect", run)["family"] == recipe["family"]
    for each in (run, lean):
        motoric("sim", each, "--set", "episode_steps=5")

    rows = np.random.default_rng(0).normal(size=(4, 5)).astype(np.float32)
    others = rows * np.float32([1, 1, 1, -2, 3])
    if recipe is BRAX:
        seen, judged = (lambda x: {"state": x[:, :3]}), (lambda x: {"privileged_state": x})
    else:
        seen = judged = lambda x: {"obs": x}
    actions = motoric.run(run, seen(rows))["action"]
    np.testing.assert_array_equal(motoric.run(lean, seen(others))["action"], actions)
    values = [motoric.run(run, judged(x), "--entry", "value")["value"] for x in (rows, others)]
    assert (values[0] != values[1]).all()


@pytest.mark.parametrize("family", ["brax_ppo", "mlp_ppo", "residual_ppo", "recurrent_ppo"])
def test_the_cart_poles_return_rises(motoric, tmp_path, family):
    """By the example's recipe, made smaller and quicker."""
    keys = {"family": family, "updates": 80, "num_envs": 64, "num_minibatches": 4}
    if family == "brax_ppo":
        recipe = CARTPOLE / "train_brax.yaml"
        keys |= {f"{name}_hidden_layer_sizes": [16, 16] for name in ("policy", "value")}
        keys |= {"batch_size": 16, "learning_rate": 5e-3, "discounting": 0.95, "num_evals": 2}
    else:
        recipe = CARTPOLE / "train.yaml"
        keys |= {f"{name}_hidden_layers": [16, 16] for name in ("actor", "critic")}
        keys |= {"lr": 5e-3, "gamma": 0.95, "validation.num": 1}
    motoric("train", recipe, "--out", tmp_path, "--threads", 1, *set_flags(keys))
    first, last = (row["eval/return"] for row in metrics_of(tmp_path) if "eval/return" in row)
    assert last > first + 50


BAD_RECIPES = {
    "misspelt": (MLP | {"gama": 0.9}, "gama.*did you mean 'gamma'"),
    "the other system's key": (BRAX | {"gamma": 0.9}, "gamma.*no such key"),
    "out of range": (MLP | {"gamma": 1.5}, "gamma.*from 0 to 1"),
    "decimal comma": (MLP | {"lr": "0,001"}, "lr.*0,001"),
    "not a number": (MLP | {"lr": "nan"}, "lr.*nan"),
    "no family": (MLP | {"family": None}, "'family' is missing"),
    "no task": (MLP | {"task": None}, "'task' is missing"),
    "lost task": (MLP | {"task": "nowhere.yaml"}, "nowhere.yaml"),
    "no length": (BRAX | {"updates": None}, "how long to train"),
    "too short": (MLP | {"updates": None, "total_timesteps": 47}, "one update takes 48"),
    "uneven": (RECURRENT | {"num_minibatches": 3}, "3 does not divide"),
    "uneven brax": (BRAX | {"num_envs": 5}, "5 does not divide"),
    "no threshold": (BRAX | {"use_distributional_critic": True}, "clipping_epsilon_value"),
    "huge rollout": (
        MLP | {"num_envs": 2**20, "num_steps": 2**16, "num_minibatches": 2**20},
        "memory.*num_envs.*num_steps",
    ),
    "huge brax rollout": (
        BRAX | {"batch_size": 2**20, "num_minibatches": 2**20},
        "memory.*batch_size",
    ),
    "huge network": (MLP | {"actor_hidden_layers": [2**14] * 256}, "memory.*layers"),
    "huge brax network": (BRAX | {"value_hidden_layer_sizes": [2**16] * 99}, "memory.*layers"),
    "huge minibatch": (
        MLP | {"num_envs": 2**12, "num_steps": 2**12, "critic_hidden_layers": [2**16]},
        "memory.*num_minibatches",
    ),
}


@pytest.mark.parametrize("name", BAD_RECIPES)
def test_a_bad_recipe_is_refused_and_leaves_nothing(motoric, tmp_path, name):
    recipe, pattern = BAD_RECIPES[name]
    file = tmp_path / "recipe.yaml"
    file.write_text(json.dumps(recipe))
    message = motoric.error("train", file, "--out", tmp_path / "new/runs/first")
    assert_says(message.replace(str(tmp_path), ""), pattern)
    assert list(tmp_path.iterdir()) == [file]


def test_a_bad_recipe_leaves_a_folder_that_was_there_as_it_was(motoric, tmp_path):
    (tmp_path / "run").mkdir()
    motoric.error(*command(MLP | {"gama": 0.9}, tmp_path / "run"))
    assert list((tmp_path / "run").iterdir()) == []


def test_a_folder_that_cannot_hold_a_run_is_refused(motoric, small, tmp_path):
    theirs = shutil.copytree(small.path.parent, tmp_path / "theirs")
    step = shutil.copytree(small.path, tmp_path / "step")
    (tmp_path / "file").write_text("mine")
    arguments = command(MLP, tmp_path / "run")[:2]
    before = sorted(tmp_path.rglob("*"))
    for out, pattern in (
        (theirs, "no run that can be resumed.*--from"),
        (step, "is a checkpoint.*--from"),
        (step / "inside", "checkpoint"),
        (tmp_path / "file", "file"),
        (tmp_path / "file/run", "file"),
        ("", "--out"),
    ):
        message = motoric.error(*arguments, "--out", out, cwd=tmp_path)
        assert_says(message.replace(str(tmp_path), ""), pattern)
        assert sorted(tmp_path.rglob("*")) == before


@pytest.mark.parametrize(
    "recipe", [BRAX | {"learning_rate": 1e30}, MLP | {"lr": 1e30}], ids=["brax", "mlp"]
)
def test_a_run_that_diverges_says_so_and_saves_nothing_of_it(motoric, tmp_path, recipe):
    assert_says(motoric.error(*command(recipe, tmp_path / "run")), "diverged", "learning rate")
    assert not list(tmp_path.rglob("_METADATA"))


def test_the_learning_rates_schedule_is_not_taken_for_the_robot_files(motoric, tmp_path):
    step = train(motoric, MLP, tmp_path / "run", "--set", "schedule=adaptive")
    assert "adaptive" in (step / "config/metadata").read_text()
    assert "adaptive" not in (step / "robot.yaml").read_text()
