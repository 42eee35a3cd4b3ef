"""`sim` with entries that take several inputs, and the student's adaptation from a recipe."""

import shutil

import numpy as np
import pytest
from flight_logs import messages_of
from judge import assert_says, saved
from small_world_models import ARM
from test_train_distill import SMALL
from training import CARTPOLE, command, metrics_of, state_of, train

from reference.distill import Distill
from reference.model import random_weights, set_flags
from reference.replay import leaves_of, load

SLED = ["--task", "sled", "--set", "depth_size=8x12"]
ADAPT = {"stage": "adapt", "updates": 4, "gradient_steps": 20, "batch_size": 8}
ON_THE_SLED = ADAPT | {
    "task": "sled",
    "depth_size": [8, 12],
    "friction_scale": 0.7,
    "episodes_per_epoch": 2,
    "max_samples": 20,
    "num_evals": 2,
    "num_eval_envs": 1,
}


@pytest.fixture(scope="module")
def student(tmp_path_factory):
    """Its teacher shoves, whatever it is told."""
    model = Distill(SMALL, buffer_capacity=9)
    weights = random_weights(model)
    head = weights["params"]["expert"]["Dense_2"]
    head["kernel"] = 0.001 * head["kernel"]
    head["bias"] = np.array([0, 0.6, 0, -1, 0, 0, 0], np.float32)
    return model.save(weights, tmp_path_factory.mktemp("student"))


@pytest.fixture
def record(motoric, tmp_path):
    def run(checkpoint, *flags):
        motoric("sim", checkpoint, *flags, "--record", tmp_path / "record.npz")
        return load(tmp_path / "record.npz")

    return run


def test_the_teacher_is_given_the_observation_in_two_parts(motoric, student, record):
    steps = record(student, *SLED, "--entry", "teacher", "--episodes", 2)
    assert steps["obs"].shape == (32, 16)
    inputs = {"proprio": steps["obs"][:, :14], "privileged": steps["obs"][:, 14:]}
    assert (motoric.run(student, inputs, "--entry", "teacher")["mean"] == steps["action"]).all()


def test_the_median_miss_of_a_sled_that_is_never_touched(motoric, student):
    report = motoric.json("sim", student, *SLED, "--entry", "act", "--episodes", 3)
    assert report["success_rate"] == 0
    assert report["median_miss"] == pytest.approx(0.55, abs=0.05)


def test_a_chunk_is_executed_row_by_row_from_a_robot_files_camera(motoric, tmp_path, record):
    """The camera looks down on a bare floor, from 2 m."""
    (tmp_path / "scene.xml").write_text("""<mujoco><worldbody>
        <geom type="plane" size="0 0 1"/><camera name="eye" pos="0 0 2"/>
        <body pos="9 0 1"><joint name="j"/><geom size="0.3" pos="0.1 0 0"/></body>
        </worldbody><actuator><motor joint="j"/></actuator></mujoco>""")
    (tmp_path / "robot.yaml").write_text("""{version: 1, scene: scene.xml, control_period: 0.02,
        joints: {names: j}, action: {type: control}, observation: [{term: joint_velocity},
        {term: depth_camera, camera: eye, size: [8, 12], scale: 0.25}]}""")
    model = Distill(SMALL._replace(proprio_size=1, action_size=1), buffer_capacity=1)
    path = saved(model, tmp_path / "run").path
    log = tmp_path / "log.mcap"
    task = ("--task", tmp_path / "robot.yaml")
    steps = record(path, *task, "--steps", 6, "--set", "execute=3", "--log", log)
    inputs = {"proprio": steps["obs"][::3], "depth": np.full((2, 8, 12, 1), 0.5, np.float32)}
    assert (motoric.run(path, inputs)["actions"][:, :3].ravel() == steps["action"].ravel()).all()

    images = messages_of(log)["/camera_eye"]
    assert [(image.height, image.width, image.encoding) for image in images] == [
        (8, 12, "32FC1")
    ] * 2
    assert (np.frombuffer(images[1].data, np.float32) == 0.5).all()
    assert motoric.json("replay", log)["compared"] == 6

    # With the critic's terms for a measurement, the log teaches as a record does.
    recipe, log = ADAPT | {"data": str(log)}, tmp_path / "measured.mcap"
    assert_says(
        motoric.error(*command(recipe, tmp_path / "no", "--from", path)), "named 'measured'"
    )
    physics = ("--set", "critic_observation=[{term: constant, value: [0.5, -1.5]}]")
    motoric(
        "sim", path, *task, *physics, "--steps", 20, "--log", log, "--record", tmp_path / "r.npz"
    )
    adapted = [
        train(motoric, ADAPT | {"data": data}, tmp_path / data[0], "--from", path).parent
        for data in ("measured.mcap", "r.npz")
    ]
    motoric("diff", *adapted)


def test_a_planner_sees_the_colour_cameras(motoric, tmp_path, record):
    model = ARM.clone(sensor=ARM.sensor._replace(number=3), proprio_size=14, action_size=7)
    path = saved(model, tmp_path / "run").path
    flags = ["--task", "sled", "--steps", 1, *set_flags(model.unsaved_settings())]
    message = motoric.error("sim", path, *flags, "--set", "image_size=20x34")
    assert_says(message, r"\[20, 34, 3\].*'side' gives \[32, 32, 3\]")
    flags += ["--set", "colour_size=20x34"]
    right, wrong = (record(path, *flags, "--set", f"wrong_image={x}") for x in (False, True))
    assert (right["obs"] == wrong["obs"]).all()
    assert (right["action"] != wrong["action"]).any()


@pytest.mark.parametrize(
    ("flags", "pattern"),
    [
        (["--task", "sled"], "task's camera.* 64x64.* 8x12"),
        ([*SLED, "--set", "execute=7"], "6 actions at a time"),
        ([*SLED, "--entry", "relay", "--set", "execute=2"], "one action at a time"),
        ([*SLED, "--entry", "denoise"], "needs 4 inputs"),
        ([*SLED, "--set", "friction_scal=1"], "did you mean 'friction_scale'"),
        ([*SLED, "--set", "friction_scale=0,7"], "write 0.7"),
        ([*SLED, "--scene", "other.xml"], "scene of its own"),
        (["--task", CARTPOLE / "robot.yaml"], "no depth camera"),
        (["--task", CARTPOLE / "robot.yaml", "--entry", "teacher"], "14 .* 2 .* gives 5 and 0"),
    ],
)
def test_what_does_not_fit_is_named(motoric, student, flags, pattern):
    assert_says(motoric.error("sim", student, *flags), pattern)


def test_adapting_on_the_sled_changes_four_kernels_and_resumes_exactly(motoric, student, tmp_path):
    whole = train(motoric, ON_THE_SLED, tmp_path / "whole", "--from", student, threads=2)
    before, after = (leaves_of(motoric.path, tree) for tree in (student, whole / "default"))
    changed = [path for path in before if before[path].tobytes() != after[path].tobytes()]
    assert len(changed) == 4
    assert all("lora" in path for path in changed)
    rows = metrics_of(whole.parent)[1:]
    assert all(0.07 <= row["train/friction"] <= 0.21 for row in rows)

    # Each step takes its frozen leaves from one that is then removed.
    copy = shutil.copytree(student, tmp_path / "copy")
    recipe = ON_THE_SLED | {"max_checkpoints_to_keep": 1, "checkpoint_interval": 1}
    train(motoric, recipe | {"updates": 1}, tmp_path / "parts", "--from", copy)
    shutil.rmtree(copy)
    parts = train(motoric, recipe, tmp_path / "parts")
    assert state_of(motoric, parts)["default"] == state_of(motoric, whole)["default"]

    motoric("convert", parts, tmp_path / "weights", "--drop", "buffer")
    done = motoric("sim", tmp_path / "weights", "--entry", "relay")
    assert_says(done.stderr, "the sled.* friction_scale 0.7")


def log_of(samples):
    depth = np.random.default_rng(0).normal(size=(samples, 8, 12))
    return {"depth": depth, "measured": np.tile([0.5, -1.5], (samples, 1))}


def test_adapting_from_a_log_fits_the_samples_that_it_holds_out(motoric, student, tmp_path):
    np.savez(tmp_path / "log.npz", **log_of(40))
    recipe = ADAPT | {"data": "log.npz", "adapt_learning_rate": 0.03}
    train(motoric, recipe, tmp_path / "run", "--from", student)
    first, *_, last = metrics_of(tmp_path / "run")
    assert last["train/samples"] == 36
    assert last["eval/physics"] < 0.1 * first["eval/physics"]

    np.savez(tmp_path / "log.npz", **log_of(41))
    assert_says(motoric.error(*command(recipe, tmp_path / "run")), "holds a run with other data")


@pytest.mark.parametrize(
    ("change", "pattern"),
    [
        ({"measured": None}, "no array 'measured'"),
        ({"measured": np.zeros((3, 2))}, "4 samples and 'measured' has 3"),
        ({"measured": np.zeros((4, 3))}, "3 columns.* estimates 2"),
        ({"measured": np.array([[0, 0], [0, 0], [0, np.nan], [0, 0]])}, r"finite at \[2, 1\]"),
        ({"depth": np.zeros((4, 8, 12), np.uint16)}, "uint16"),
        ({"depth": np.zeros((4, 12, 8))}, "12x8.* trained on images of 8x12"),
        ({"depth": np.zeros((0, 8, 12))}, "a sample or more"),
    ],
)
def test_a_bad_log_is_named(motoric, student, tmp_path, change, pattern):
    np.savez(
        tmp_path / "log.npz", **{k: x for k, x in (log_of(4) | change).items() if x is not None}
    )
    words = command(ADAPT | {"data": "log.npz"}, tmp_path / "run", "--from", student)
    assert_says(motoric.error(*words), "log.npz", pattern)
