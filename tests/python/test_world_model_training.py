"""The world model's loss beside its Flax twin's, and its runs from end to end."""

import json
import shutil
import subprocess

import h5py
import jax
import numpy as np
import pytest
import yaml
from flax.traverse_util import flatten_dict
from judge import assert_says, jit, saved
from small_world_models import QUADRUPED
from test_data import SYSTEM, episode, write_raw
from training import BRAX, command, metrics_of, state_of, train

from reference.model import saved_tree
from reference.replay import assert_close, leaves_of, load, under
from reference.world_model.loss import loss, random_batch

STACK = {"attention": {"layers": 1, "heads": 2}}
SCHEDULE = {"batch_size": 300, "learning_rate": 5e-3, "warmup_steps": 1, "eval_interval": 100}
PRETRAIN = {
    "family": "world_model",
    "updates": 30,
    "model": {
        "dataset": {"history_length": 2, "prediction_length": 4},
        "latent_dim": 8,
        **dict.fromkeys(("dynamics", "policy", "reward", "value"), STACK),
    },
    "training": SCHEDULE | {"training_data_ratio": 0.9},
    "collect": {"steps": 2000, "num_envs": 8, "episode_length": 60},
    "settings": {"num_samples": 6, "mixture_coef": 0.5, "iterations": 2, "num_elites": 3},
}
ADAPT = {"finetune": True, "updates": 20, "training": SCHEDULE | {"batch_size": 16}}


def test_the_loss_and_its_gradient_agree_with_flax_over_uneven_parts(motoric, tmp_path):
    model, size = QUADRUPED, 131  # two parts of 66
    checkpoint = saved(model, tmp_path / "run")
    batch = random_batch(model, size)
    np.savez(tmp_path / "in.npz", **{name: x[None] for name, x in batch.items()})
    keys = f"training.batch_size={size}", "model.dropout.attention=0"
    files = checkpoint.path / "model_config.yaml", tmp_path / "in.npz", tmp_path / "out.npz"
    subprocess.run(
        [motoric.path.with_name("world_model_replay"), checkpoint.path, *files, *keys], check=True
    )
    ours = load(tmp_path / "out.npz")

    step = jax.value_and_grad(lambda weights: loss(model, weights, batch), has_aux=True)
    (total, terms), gradient = jit(step)(checkpoint.weights)
    assert_close(under("0/loss/", ours), terms | {"total": total}, atol=0, rtol=2e-5)
    expected = flatten_dict(saved_tree(model, gradient), sep="/")
    expected = {path: x for path, x in expected.items() if not path.startswith("scaler")}
    assert under("gradient/", ours).keys() == expected.keys()
    assert_close(under("gradient/", ours), expected, atol=2e-5, rtol=1e-4)


@pytest.fixture(scope="module")
def expert(motoric, tmp_path_factory):
    return train(motoric, BRAX | {"num_evals": 4}, tmp_path_factory.mktemp("expert") / "run").parent


@pytest.fixture(scope="module")
def pretrained(motoric, expert, tmp_path_factory):
    return train(motoric, PRETRAIN, tmp_path_factory.mktemp("model") / "run", "--from", expert)


@pytest.fixture(scope="module")
def logs(motoric, pretrained, tmp_path_factory):
    file = tmp_path_factory.mktemp("logs") / "planner.hdf5"
    motoric("sim", pretrained.parent, "--episodes", 6, "--steps", 60, "--record", file)
    return file


def test_pretraining_lowers_each_held_out_term(pretrained):
    first, *_, last = metrics_of(pretrained.parent)
    for term in "latent_dynamics", "reward", "value", "action":
        assert last[f"eval/{term}"] < 0.8 * first[f"eval/{term}"], term


def test_the_run_records_its_configuration_so_that_nothing_is_assumed(motoric, pretrained):
    config = yaml.safe_load((pretrained.parent / "model_config.yaml").read_text())
    assert config["model"]["type"] == "quadruped_world_model_proprio"
    assert config["model"]["reward"]["attention"] == {
        "heads": 2,
        "layers": 1,
        "mask": None,
        "mlp_hidden_size_factor": 4,
    }
    assert config["training"]["end_learning_rate"] == 2.5e-3
    done = motoric("inspect", pretrained.parent, "--json")
    assert "assumed" not in done.stderr
    assert json.loads(done.stdout)["settings"]["num_samples"]["value"] == "6"


def test_a_run_resumed_on_other_threads_ends_as_an_unbroken_one(
    motoric, expert, pretrained, tmp_path
):
    out = tmp_path / "run"
    train(motoric, PRETRAIN | {"updates": 7}, out, "--from", expert, threads=3)
    resumed = train(motoric, PRETRAIN, out, threads=2)
    assert resumed.name == pretrained.name
    assert state_of(motoric, resumed)["default"] == state_of(motoric, pretrained)["default"]
    assert metrics_of(out)[-1] == metrics_of(pretrained.parent)[-1]


def test_dropout_and_augmentation_act_in_training_only(motoric, pretrained, tmp_path):
    def first_losses(name, *keys):
        recipe = {"data": str(noisy), "updates": 1, "training": SCHEDULE}
        train(
            motoric,
            recipe,
            tmp_path / name,
            "--from",
            pretrained,
            *(w for k in keys for w in ("--set", k)),
        )
        before, first = metrics_of(tmp_path / name)
        return before["eval/total"], first["loss/total"]

    noisy = shutil.copytree(pretrained.parent / "episodes", tmp_path / "noisy")
    with h5py.File(noisy / "raw_data.hdf5", "r+") as file:
        system = yaml.safe_load(file.attrs.pop("system"))
    system["proprio_obs"]["types"][0]["noise"] = 0.1
    (noisy / "system.yaml").write_text(yaml.safe_dump(system))
    off = "model.dropout.attention=0", "model.dataset.augmentations.add_noise=false"
    held_out, learnt = zip(
        first_losses("plain", *off),
        first_losses("noise", off[0]),
        first_losses("dropout", off[1]),
        strict=True,
    )
    assert (len(set(held_out)), len(set(learnt))) == (1, 3)


def test_adaptation_changes_the_dynamics_alone(motoric, pretrained, logs, tmp_path):
    adapted = train(motoric, ADAPT | {"data": str(logs)}, tmp_path / "run", "--from", pretrained)
    assert int(adapted.name) == int(pretrained.name) + ADAPT["updates"]
    before, after = (leaves_of(motoric.path, step / "default") for step in (pretrained, adapted))
    assert before.keys() == after.keys()
    changed = {path for path in before if before[path].tobytes() != after[path].tobytes()}
    assert changed == {
        path for path in before if path.startswith("dynamics/") and "rngs" not in path
    }
    first, *_, last = metrics_of(adapted.parent)
    assert last["eval/latent_dynamics"] < first["eval/latent_dynamics"]
    assert yaml.safe_load((adapted.parent / "model_config.yaml").read_text())["finetune"] is True
    motoric("sim", adapted.parent, "--steps", 3)


def test_a_controllers_log_teaches_as_a_record_of_the_same_steps(motoric, pretrained, tmp_path):
    (tmp_path / "logs").mkdir()
    log, record = tmp_path / "logs/walk.MCAP", tmp_path / "walk.hdf5"
    motoric(
        "sim", pretrained.parent, "--episodes", 3, "--steps", 40, "--log", log, "--record", record
    )
    assert motoric.json("replay", log)["compared"] == 120

    def adapt(data, name):
        step = train(motoric, ADAPT | {"data": str(data)}, tmp_path / name, "--from", pretrained)
        return step / "default"

    expected = adapt(record, "from_record")
    motoric("diff", expected, adapt(log.parent, "from_folder"))
    motoric("diff", expected, adapt(log, "from_log"))
    motoric("diff", expected, adapt(log, "from_log"))  # It knows the data again when it resumes.


def test_a_resumed_run_refuses_other_settings_or_data(motoric, pretrained, logs, tmp_path):
    copy = shutil.copy(logs, tmp_path)
    recipe = ADAPT | {"data": copy, "updates": 1}
    train(motoric, recipe, tmp_path / "run", "--from", pretrained)
    warmer = recipe | {"settings": {"temperature": 9}}
    assert_says(motoric.error(*command(warmer, tmp_path / "run")), "holds a run with settings")
    with h5py.File(copy, "r+") as file:
        next(iter(file["data"].values()))["actions"][20] += 1
    assert_says(motoric.error(*command(recipe | {"updates": 2}, tmp_path / "run")), "other data")


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"data": None}, ("data", "missing", "--record")),
        ({"heads": ["dynamic"]}, ("heads", "no weight has 'dynamic'")),
        ({"heads": ["policy"]}, ("heads", "no term of the loss depends on 'policy'")),
        ({"model": {"dropout": {"atention": 0}}}, ("did you mean 'model.dropout.attention'",)),
        ({"model": {"latent_dim": 16}}, ("latent_dim", "has 8")),
        ({"loss": {"weights": {"value": 1}}}, ("planner.hdf5: data/demo_0", "'value' is missing")),
        ({"training": {"batch_size": 10_000}}, ("batch_size", r"only \d+ windows")),
        ({"training": {"decay_steps": 100}}, ("decay_steps", "2000 warmup_steps")),
        ({"settings": {"num_sample": 3}}, ("did you mean 'num_samples'",)),
        ({"loss": {"weights": {"latent_dynamics": 0}}}, ("nothing to learn",)),
    ],
)
def test_a_bad_recipe_is_refused_with_its_cure(motoric, pretrained, logs, tmp_path, keys, words):
    recipe = ADAPT | {"data": str(logs)} | keys
    assert_says(motoric.error(*command(recipe, tmp_path / "run", "--from", pretrained)), *words)


def test_episodes_of_another_robot_are_refused(motoric, logs, tmp_path):
    other = saved(QUADRUPED.clone(proprio_size=9), tmp_path / "other")
    message = motoric.error(
        *command(ADAPT | {"data": str(logs)}, tmp_path / "run", "--from", other.path)
    )
    assert_says(message, "planner.hdf5")


def test_a_recipes_system_describes_raw_episodes(motoric, tmp_path):
    raw = write_raw(tmp_path / "raw", [episode(40)], system=None)
    schedule = {"batch_size": 2, "eval_interval": 2}
    recipe = PRETRAIN | {"data": str(raw), "system": SYSTEM, "updates": 5, "training": schedule}
    train(motoric, recipe, tmp_path / "run")
    evaluated = [row["update"] for row in metrics_of(tmp_path / "run") if "eval/total" in row]
    assert evaluated == [0, 2, 4, 5]

    flat = SYSTEM | {"extero_obs": {"types": [{"name": "height_scan", "dim": 6}]}}
    message = motoric.error(*command(recipe | {"system": flat}, tmp_path / "flat"))
    assert_says(message, "raw_data.hdf5", r"dim: \[length, width\]")
