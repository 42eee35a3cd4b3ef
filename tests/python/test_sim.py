"""`motoric sim` closes the loop, records it and films it."""

import json
import os
import shutil
import signal
import subprocess
import time

import mujoco
import numpy as np
import pytest

from reference.model import random_weights
from reference.recurrent_ppo import RecurrentPPO
from reference.world_model.network import Stack, WorldModel

WRECKING_PUSH = "push={velocity: 1e12, interval: 0, joint: hinge}"

needs_ffmpeg = pytest.mark.skipif(not shutil.which("ffmpeg"), reason="ffmpeg is not installed")


@pytest.fixture
def task(examples):
    return "--task", examples / "cartpole/robot.yaml"


@pytest.fixture
def cartpole(examples, task):
    return "sim", examples / "cartpole/policy", *task


@pytest.fixture
def record(motoric, tmp_path):
    def run(*arguments):
        motoric(*arguments, "--record", tmp_path / "out.npz")
        with np.load(tmp_path / "out.npz") as archive:
            return dict(archive)

    return run


@pytest.fixture(scope="module")
def planner(tmp_path_factory):
    """A blind world model of the cart-pole's sizes."""
    model = WorldModel(
        sensor=None,
        proprio_size=5,
        action_size=1,
        command_size=0,
        history=2,
        horizon=3,
        width=8,
        stacks=(Stack(1, 2, "none"),) * 4,
    )
    return model.save(random_weights(model), tmp_path_factory.mktemp("planner"))


def test_the_cartpole_swings_up(motoric, cartpole):
    report = motoric.json(*cartpole, "--episodes", 2)
    assert (report["success_rate"], report["falls"], report["steps"]) == (1, 0, 1000)
    assert 400 < report["mean_return"] <= 500
    assert 0 < report["p50_us"] <= report["p99_us"] <= report["max_us"]
    assert not {"mean_base_velocity", "tracking_error"} & set(report)


def test_success_is_reported_only_where_it_is_defined(motoric, cartpole):
    assert motoric.json(*cartpole, "--steps", 5)["success_rate"] == 0
    assert "success_rate" not in motoric.json(*cartpole, "--steps", 5, "--set", "success=null")


def test_a_record_replays_in_mujoco(record, cartpole, examples):
    rows = record(*cartpole, "--steps", 100)
    model = mujoco.MjModel.from_xml_path(str(examples / "cartpole/scene.xml"))
    data = mujoco.MjData(model)
    mujoco.mj_resetDataKeyframe(model, data, model.key("hanging").id)
    assert len(rows["obs"]) == 100
    for observation, action, qpos in zip(rows["obs"], rows["action"], rows["qpos"], strict=True):
        position, angle = data.qpos
        expected = [position, np.cos(angle), np.sin(angle), *data.qvel]
        np.testing.assert_allclose(qpos, data.qpos, atol=1e-9)
        np.testing.assert_allclose(observation, expected, atol=1e-6)
        data.ctrl = action
        mujoco.mj_step(model, data, nstep=2)


@pytest.mark.parametrize(
    "flags",
    [
        ["--sample"],
        ["--set", "noise_level=1"],
        ["--set", "reset.joint_position=0.1"],
        ["--set", "randomize.mass_scale=[0.5, 2]"],
        ["--set", "push={velocity: [0, 1], interval: 0.1, joint: hinge}"],
    ],
)
def test_the_seed_fixes_all_that_is_random(record, cartpole, flags):
    first, again, other = (
        record(*cartpole, *flags, "--steps", 20, "--seed", seed)["action"] for seed in (1, 1, 2)
    )
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_recurrent_state_lasts_for_one_episode(record, task, tmp_path):
    model = RecurrentPPO(
        observation_size=5,
        action_size=1,
        embedding_size=4,
        hidden_size=6,
        actor_widths=(8,),
        critic_widths=(8,),
        optimizer=None,
    )
    checkpoint = model.save(random_weights(model), tmp_path / "run")
    blind = "observation=[{term: constant, value: [1, 2, 3, 4, 5]}]"
    rows = record("sim", checkpoint, *task, "--set", blind, "--episodes", 2, "--steps", 3)
    assert rows["episode"].tolist() == [0, 0, 0, 1, 1, 1]
    first, second = rows["action"].reshape(2, 3)
    assert len(set(first)) == 3
    assert np.array_equal(first, second)


def test_the_critics_terms_reach_only_a_policy_that_takes_them(record, cartpole):
    short = *cartpole, "--steps", 9
    usual = record(*short)["obs"]
    extra = record(*short, "--set", "critic_observation=[{term: alive}]")["obs"]
    whole = record(
        *short,
        *("--set", "observation.joint_velocity=null"),
        *("--set", "critic_observation=[{term: joint_velocity}]"),
    )["obs"]
    assert np.array_equal(usual, extra)
    assert np.array_equal(usual, whole)


def test_the_tracking_error_is_the_mean_distance_from_the_command(motoric, record, cartpole):
    flags = *cartpole, "--set", "base=cart", "--set", "command=[0.5, 0.2, -0.3]"
    flags += "--set", "reward=[{term: base_linear_velocity, select: 0, weight: 1}]"
    forward = record(*flags)["reward"]
    report = motoric.json(*flags)
    assert report["tracking_error"] == pytest.approx(np.hypot(forward - 0.5, 0.2).mean())
    assert report["yaw_tracking_error"] == pytest.approx(0.3)
    assert f"tracking {report['tracking_error']:.3f} m/s" in motoric(*flags).stdout


def test_without_a_task_the_checkpoints_own_robot_file_is_used(
    motoric, cartpole, examples, tmp_path
):
    run = shutil.copytree(examples / "cartpole/policy", tmp_path / "run")
    assert "carries no robot.yaml; give a robot file with --task" in motoric.error("sim", run)
    for name in "robot.yaml", "scene.xml":
        shutil.copy(examples / "cartpole" / name, next(run.iterdir()))
    short = "--set", "episode_steps=50"
    assert motoric.json("sim", run, *short)["returns"] == motoric.json(*cartpole, *short)["returns"]


def test_passing_over_the_scenes_keyframe_is_announced(motoric, cartpole):
    assert "keyframe" not in motoric(*cartpole, "--steps", 1).stderr
    assert "not at hanging" in motoric(*cartpole, "--steps", 1, "--set", "keyframe=null").stderr


def test_an_entry_that_does_not_act_is_announced(motoric, cartpole):
    short = *cartpole, "--steps", 1
    assert "taken for the action" not in motoric(*short).stderr
    assert "taken for the action" in motoric(*short, "--entry", "value").stderr


def test_set_reaches_the_policy_too(record, cartpole):
    usual, changed = (
        record(*cartpole, "--steps", 1, *flags)["action"]
        for flags in ([], ["--set", "activation=relu"])
    )
    assert usual != changed


def test_a_key_that_both_have_reaches_the_policy_only_by_its_prefix(motoric, record, planner, task):
    short = "sim", planner, *task, "--steps", 2, "--set", "iterations=1"
    usual, robots, policys = (
        record(*short, *flags) for flags in ([], ["--set", "delay=2"], ["--set", "policy.delay=2"])
    )
    # The robot's delay holds back the first action. The planner's changes the second plan's start.
    assert not np.array_equal(usual["obs"], robots["obs"])
    assert np.array_equal(usual["obs"], policys["obs"])
    assert usual["action"][1] != policys["action"][1]

    assert "write --set policy.delay=" in motoric(*short, "--set", "delay=2").stderr
    assert "went to the robot file" not in motoric(*short, "--set", "policy.delay=2").stderr


def test_an_entry_with_more_inputs_is_refused_before_any_step(motoric, planner, task):
    message = motoric.error("sim", planner, *task, "--entry", "encode")
    assert "needs 2 inputs (proprio_obs_hist, acts_hist)" in message
    assert "step 1" not in message


@pytest.mark.parametrize(
    ("flags", "phrases"),
    [
        (["--set", "dellay=2"], ["did you mean 'delay'?"]),
        (["--set", "acton.scale=2"], ["did you mean 'action'?"]),
        (["--set", "activaton=relu"], ["did you mean 'activation'?"]),
        (["--set", "policy.delay=2"], ["no setting 'delay'", "activation"]),
        (["--set", "observation.cart=null"], ["up to 4", "takes 5", "+    2  joint_velocity"]),
        (["--set", WRECKING_PUSH], ["step 1", "diverged"]),
        (["--set", "observation.cos_angle.scale=1e39"], ["step 1", "gave no action"]),
        (["--scene", "absent.xml"], ["absent.xml", "No such file"]),
        (["--record", "absent/out.npz"], ["absent/out.npz", "cannot be written"]),
        (["--record", "out.csv"], [".npz"]),
        (["--video", "out.avi"], [".gif or .mp4"]),
    ],
)
def test_a_mistake_is_named_and_leaves_no_file(motoric, cartpole, tmp_path, flags, phrases):
    message = motoric.error(*cartpole, *flags, cwd=tmp_path)
    assert all(phrase in message for phrase in phrases), message
    assert not list(tmp_path.iterdir())


def test_a_failed_run_keeps_the_last_record(motoric, cartpole, tmp_path):
    (tmp_path / "out.npz").write_text("earlier")
    motoric.error(*cartpole, "--record", tmp_path / "out.npz", "--set", WRECKING_PUSH)
    assert (tmp_path / "out.npz").read_text() == "earlier"


@pytest.mark.parametrize("name", ["robot.yaml", "planner.yaml", "loaded.yaml"])
def test_a_go2_file_says_how_to_give_its_scene(motoric, examples, tmp_path, name):
    robot_file = shutil.copy(examples / "go2" / name, tmp_path)
    policy = examples / "quadruped/policy"
    assert "give --scene" in motoric.error("sim", policy, "--task", robot_file)


def decode(film):
    """The frames, as [frame, row, column, channel], and how long they last in seconds."""
    common = ["-loglevel", "error", "-i", f"file:{film}"]
    raw = subprocess.check_output(["ffmpeg", *common, "-f", "rawvideo", "-pix_fmt", "rgb24", "-"])
    probe = json.loads(subprocess.check_output(["ffprobe", *common, "-show_format", "-of", "json"]))
    frames = np.frombuffer(raw, np.uint8).reshape(-1, 360, 640, 3).astype(int)
    return frames, float(probe["format"]["duration"])


@needs_ffmpeg
@pytest.mark.parametrize("name", ["film.GIF", "a: $(film) %d.mp4"])
def test_a_film_shows_the_first_episode_at_its_true_speed(motoric, cartpole, tmp_path, name):
    flags = "--steps", 20, "--episodes", 2
    report = motoric.json(*cartpole, *flags, "--video", name, cwd=tmp_path)
    assert report["returns"] == motoric.json(*cartpole, *flags)["returns"]
    assert [path.name for path in tmp_path.iterdir()] == [report["video"]] == [name]

    frames, seconds = decode(tmp_path / name)
    assert (len(frames), seconds) == (10, pytest.approx(0.4))
    red, _, blue = np.moveaxis(frames, -1, 0)
    assert (blue[:, :20] > red[:, :20] + 30).all(), "the sky is at the top"
    cart = [np.nonzero(pixels)[1].mean() for pixels in blue > red + 150]
    assert cart[0] == pytest.approx(320, abs=3)
    assert abs(cart[-1] - cart[0]) > 10


def test_an_mp4_says_when_ffmpeg_is_missing_or_fails(motoric, cartpole, tmp_path):
    film = "--steps", 4, "--video", tmp_path / "film.mp4"
    environment = {**os.environ, "PATH": str(tmp_path)}
    assert "needs ffmpeg" in motoric.error(*cartpole, *film, env=environment)
    (tmp_path / "ffmpeg").symlink_to(shutil.which("false"))
    assert "ffmpeg failed" in motoric.error(*cartpole, *film, env=environment)
    assert [path.name for path in tmp_path.iterdir()] == ["ffmpeg"]


def test_an_interrupted_run_keeps_its_record(motoric, cartpole, tmp_path):
    flags = "--episodes", "1000000", "--record", tmp_path / "out.npz", "--json"
    with subprocess.Popen([motoric.path, *cartpole, *flags], stdout=subprocess.PIPE) as process:
        while process.poll() is None and not any(tmp_path.iterdir()):  # until there is a draft
            time.sleep(0.01)
        process.send_signal(signal.SIGINT)
        report = json.load(process.stdout)
    assert process.returncode == 1
    assert [file.name for file in tmp_path.iterdir()] == ["out.npz"]
    assert len(np.load(tmp_path / "out.npz")["action"]) == report["steps"] > 0


def test_a_run_of_no_steps_has_an_empty_record(record, examples):
    assert (
        len(record("sim", examples / "foresight/policy", "--set", "safety.dry=0.001")["obs"]) == 0
    )
