"""Episodes from an expert and from `sim --record`, as h5py reads them."""

import io
import json
import shutil
import subprocess
import time

import h5py
import numpy as np
import PIL.Image
import pytest
import yaml
from training import BRAX, CARTPOLE, RECURRENT, command, train

STACK = {"attention": {"layers": 1, "heads": 1}}
MODEL = {
    "family": "world_model",
    "updates": 1,
    "model": {
        "dataset": {"history_length": 1, "prediction_length": 1},
        "latent_dim": 4,
        "encoder": {"trunk": {"widths": [2, 2, 2, 2]}},
        **dict.fromkeys(("dynamics", "policy", "reward", "value"), STACK),
    },
    "training": {"batch_size": 2, "eval_windows": 2},
}
SCALING = 5
CART = {"term": "joint_position", "name": "cart", "joints": ["slider"]}
RATES = {"term": "joint_velocity"}
# The expert sees [command, cart, rates], and its critic the pole's angle too.
TASK = yaml.safe_load((CARTPOLE / "random_starts.yaml").read_text()) | {
    "scene": str(CARTPOLE / "scene.xml"),
    "noise_level": None,
    "episode_steps": 40,
    "command": {"low": [-1], "high": [1]},
    "action": {"type": "control", "joints": ["slider"], "clip": 0.75},
    "observation": [{"term": "command"}, CART, RATES],
    "critic_observation": [{"term": "joint_position", "joints": ["hinge"]}],
    "fall": [CART | {"above": 0.8}],
}


def write_task(path, **keys):
    path.write_text(json.dumps({k: v for k, v in (TASK | keys).items() if v is not None}))
    return str(path)


@pytest.fixture(scope="module")
def expert(motoric, tmp_path_factory):
    """A run with three steps."""
    folder = tmp_path_factory.mktemp("expert")
    keys = {"task": write_task(folder / "task.yaml"), "num_evals": 4, "reward_scaling": SCALING}
    return train(motoric, BRAX | keys, folder / "run").parent


def episodes_of(file):
    with h5py.File(file) as opened:
        found = []
        for index in range(len(opened["data"])):
            group = opened[f"data/demo_{index}"]
            columns = {name: group[name][:] for name in group if name != "obs"}
            found.append(columns | {k: v[:] for k, v in group["obs"].items()} | dict(group.attrs))
        assert opened["data"].attrs["total"] == sum(e["num_samples"] for e in found)
        return found


def collect(motoric, expert, out, *flags, task=None, **keys):
    recipe = MODEL | {"collect": {"steps": 600} | keys} | ({"task": task} if task else {})
    train(motoric, recipe, out, "--from", expert, *flags)
    return episodes_of(out / "episodes/raw_data.hdf5")


def joined(episodes, *names):
    return np.concatenate([np.column_stack([e[name] for name in names]) for e in episodes])


def action_of(motoric, step, episodes):
    state = joined(episodes, "commands", "cart", "joint_velocity")
    return motoric.run(step, {"state": state})["action"]


def test_rows_hold_the_experts_action_and_its_critics_value_of_what_followed(
    motoric, expert, tmp_path
):
    angle = TASK["critic_observation"][0] | {"name": "angle"}
    task = write_task(tmp_path / "task.yaml", observation=[RATES, {"term": "command"}, angle, CART])
    noise = {"min_noise": 1, "min_burst": 2, "max_burst": 2, "min_pause": 3, "max_pause": 3}
    keys = noise | {"expert_share": 1, "quiet_share": 0, "steps": 1500}
    episodes = collect(motoric, expert, tmp_path / "run", task=task, **keys)

    actions, flags = joined(episodes, "actions"), joined(episodes, "expert_policy_flag")[:, 0]
    clean = action_of(motoric, expert, episodes)
    np.testing.assert_allclose(actions[flags], clean[flags], atol=1e-6)
    assert np.abs(actions).max() > 0.75  # as it was before the clip
    assert np.abs(actions - clean)[~flags].mean() > 0.5
    assert len(flags) == 1500 + sum(e["fell"] for e in episodes)
    assert {e["fell"] for e in episodes} == {0, 1}

    state = joined(episodes, "commands", "cart", "joint_velocity", "angle")
    values = motoric.run(expert, {"privileged_state": state}, "--entry", "value")["value"] / SCALING
    ends = np.cumsum([e["num_samples"] for e in episodes])
    for episode, value in zip(episodes, np.split(values, ends[:-1]), strict=True):
        steps = episode["num_samples"] - episode["fell"]
        assert (np.convolve(episode["expert_policy_flag"][:steps], np.ones(5))[4:steps] == 3).all()
        np.testing.assert_allclose(episode["value"][: steps - 1], value[1:steps], atol=1e-6)
        if episode["fell"]:
            assert episode["cart"][-1] > 0.8
            assert episode["value"][-2:].tolist() == [0, 0]
            assert episode["reward"][-1] == 0

    folder = tmp_path / "run/episodes"
    terms = yaml.safe_load((folder / "robot.yaml").read_text())["observation"]
    assert [t.get("name", t["term"]) for t in terms] == [
        "joint_velocity",
        "angle",
        "cart",
        "command",
    ]
    system = yaml.safe_load((folder / "system.yaml").read_text())
    assert [t["name"] for t in system["proprio_obs"]["types"]] == [
        "joint_velocity",
        "angle",
        "cart",
    ]
    assert system["cmd"] == {"dim": 1}


def test_each_episode_is_one_checkpoints_and_only_the_newest_is_flagged(motoric, expert, tmp_path):
    steps = sorted(expert.glob("0*"))
    episodes = collect(motoric, expert, tmp_path / "run", quiet_share=1, episode_length=3)
    episodes = [e for e in episodes if not e["fell"]]
    errors = [np.abs(action_of(motoric, s, episodes) - joined(episodes, "actions")) for s in steps]
    matches = np.reshape(errors, (len(steps), len(episodes), 3)).max(2) < 1e-6
    assert (matches.sum(0) == 1).all()
    np.testing.assert_allclose(matches.mean(1), [0.25, 0.25, 0.5], atol=0.1)
    assert (matches[-1] == joined(episodes, "expert_policy_flag").reshape(-1, 3).T).all()


def test_a_killed_collection_goes_on_with_other_threads_to_the_same_file(motoric, expert, tmp_path):
    recipe = MODEL | {"collect": {"steps": 40_000, "episode_length": 1000}}
    flags = "--from", expert, "--set", "fall=null"
    train(motoric, recipe, tmp_path / "whole", *flags)

    out = tmp_path / "killed"
    words = [str(word) for word in (motoric.path, *command(recipe, out, *flags))]
    with subprocess.Popen(words, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None and not list(out.glob("episodes/.parts-*/0.hdf5")):
            time.sleep(0.001)
        process.kill()
    motoric(*command(recipe, out, *flags, threads=2))
    file = "episodes/raw_data.hdf5"
    assert (out / file).read_bytes() == (tmp_path / "whole" / file).read_bytes()
    assert not list(out.glob("episodes/.*"))

    shutil.rmtree(out / "1")
    assert "collecting" not in motoric(*command(recipe, out, *flags)).stderr
    shutil.rmtree(out / "1")
    changed = command(recipe, out, *flags, "--set", "collect.max_noise=1")
    assert "collected with another collect.max_noise" in motoric.error(*changed)


def test_a_recurrent_expert_with_a_history_acts_as_in_sim(motoric, tmp_path):
    history = {"length": 2, "order": "newest_first", "fill": "zeros"}
    keys = {"reset": None, "command": [0.5], "critic_observation": None}
    keys["observation"] = [{"term": "colour_camera", "camera": "side", "size": 8}, CART, RATES]
    task = write_task(tmp_path / "task.yaml", observation_history=history, **keys)
    step = train(motoric, RECURRENT | {"task": task}, tmp_path / "expert")
    episodes = collect(motoric, step, tmp_path / "run", expert_share=1, max_noise=0, steps=80)
    motoric("sim", step, "--record", tmp_path / "sim.npz")
    with np.load(tmp_path / "sim.npz") as record:
        for episode in episodes:
            assert len(episode["side"]) == 40
            np.testing.assert_allclose(episode["actions"], record["action"], atol=1e-6)

    motoric("convert", step / "resume", tmp_path / "resume.npz")
    with np.load(tmp_path / "resume.npz") as resume:
        deviation = np.sqrt(resume["rewards/variance"])
    value = motoric.run(step, {"obs": np.load(tmp_path / "sim.npz")["obs"]}, "--entry", "value")
    np.testing.assert_allclose(episodes[0]["value"][:-1], deviation * value["value"][1:], atol=1e-5)


def test_the_sleds_teacher_is_seen_by_three_cameras(motoric, examples, tmp_path):
    flags = "--set", "num_epochs=1", "--set", "num_envs=4"
    motoric("train", examples / "sled/teacher.yaml", "--out", tmp_path / "teacher", *flags)
    flags = "--set", "colour_size=[8, 12]"
    episodes = collect(
        motoric, tmp_path / "teacher", tmp_path / "run", *flags, expert_share=1, steps=32
    )
    assert [(e["num_samples"], e["fell"], e["value"][-2]) for e in episodes] == [(17, 0, 0)] * 2
    system = yaml.safe_load((tmp_path / "run/episodes/system.yaml").read_text())
    frames = [episodes[0][camera["name"]][0].tobytes() for camera in system["extero_obs"]["types"]]
    assert len(set(frames)) == 3
    assert {PIL.Image.open(io.BytesIO(frame)).size for frame in frames} == {(12, 8)}


@pytest.mark.parametrize(
    ("setting", "phrase"),
    [
        ("collect.earlier_until=0.1", "no earlier checkpoint within collect.earlier_until"),
        ("collect.min_burst=60", "min_burst is 60, above max_burst of 49"),
        ("collect.min_noise=3", "above max_noise of 2.5"),
        ("reward=null", "add the key 'reward'"),
        ("friction_scale=0.7", "a setting of the sled task"),
        ("task=sled", "takes 5 values, but the task shows 14"),
    ],
)
def test_what_cannot_be_collected_is_refused(motoric, expert, tmp_path, setting, phrase):
    flags = "--from", expert, "--set", setting
    assert phrase in motoric.error(*command(MODEL, tmp_path / "run", *flags))


def test_a_record_in_hdf5_has_the_rows_of_one_in_npz(motoric, expert, tmp_path):
    flags = "--episodes", 12, "--set", "action.clip=0.01", "--set", "fall.cart.above=0.2"
    for name in ("steps.npz", "steps.HDF5"):
        falls = motoric.json("sim", expert, *flags, "--record", tmp_path / name)["falls"]
    episodes = episodes_of(tmp_path / "steps.HDF5")
    assert 0 < sum(e["fell"] for e in episodes) == falls < len(episodes) == 12
    assert not {"value", "expert_policy_flag"} & episodes[0].keys()
    names = "commands", "cart", "joint_velocity", "actions", "reward"
    with np.load(tmp_path / "steps.npz") as record:
        rows = np.column_stack([record["obs"], record["action"], record["reward"]])
        for index, episode in enumerate(episodes):
            own = joined([episode], *names)[: episode["num_samples"] - episode["fell"]]
            np.testing.assert_allclose(own, rows[record["episode"] == index], 1e-7)


def test_a_model_refuses_the_terms_in_its_experts_order(motoric, expert, tmp_path):
    collect(motoric, expert, tmp_path / "run")
    message = motoric.error("sim", tmp_path / "run", "--task", write_task(tmp_path / "task.yaml"))
    assert "the term 'command' begins at element 0" in message


def test_a_recipe_changes_the_task_unless_the_command_does(motoric, expert, tmp_path):
    keys = {"set": ["fall=null", "episode_steps=20"], "steps": 60}
    episodes = collect(motoric, expert, tmp_path / "run", "--set", "episode_steps=30", **keys)
    assert [e["num_samples"] for e in episodes] == [30, 30]
    assert "fall" not in yaml.safe_load((tmp_path / "run/episodes/robot.yaml").read_text())
