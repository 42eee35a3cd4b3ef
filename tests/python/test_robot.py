"""The controller in `sim`, its log, the window, and the example of a whole robot program."""

import contextlib
import json
import os
import re
import subprocess
import time

import numpy as np
import pytest
from flight_logs import messages_of
from judge import assert_says
from mcap.exceptions import EndOfFile
from mcap.reader import NonSeekingReader

from reference.model import set_flags


@pytest.fixture
def quadruped(examples):
    return examples / "quadruped/policy"


def column(messages, field):
    return np.array([getattr(message, field) for message in messages])


def test_a_log_holds_what_the_record_does_and_replays(motoric, quadruped, tmp_path):
    log, record = tmp_path / "walk.mcap", tmp_path / "walk.npz"
    motoric("sim", quadruped, "--episodes", 2, "--steps", 50, "--log", log, "--record", record)
    messages, steps = messages_of(log), np.load(record)
    assert (column(messages["/policy"], "action") == steps["action"]).all()
    assert (column(messages["/policy"], "observation")[:, :50] == steps["obs"]).all()
    assert np.flatnonzero(column(messages["/policy"], "is_first")).tolist() == [0, 50]
    assert (column(messages["/readings"], "joint_position") == steps["qpos"][:, 7:]).all()
    targets = np.tile([0, 0.85, -1.6], 4) + np.tile([0.3, 0.7, 0.7], 4) * steps["action"]
    np.testing.assert_allclose(column(messages["/targets"], "position"), targets, atol=1e-12)
    assert (column(messages["/targets"], "kp") == 50).all()
    assert (messages["/status"][0].mode, messages["/status"][0].fault) == ("running", "none")

    assert motoric("replay", log).stdout == "100 steps agree bit for bit\n"
    other = ("--set", "activation=relu")
    first = motoric.json("replay", log, quadruped, *other, status=1)["first_difference"]
    assert (first["step"], first["logged"]) == (0, steps["action"][0, first["element"]])
    motoric("replay", log, *other, "--tolerance", 2)
    assert_says(motoric.error("sim", quadruped, "--log", log), "never overwritten")
    assert_says(motoric.error("replay", record), "no MCAP file")


def test_a_fallback_ends_the_episode_and_is_reported(motoric, quadruped, tmp_path):
    log = tmp_path / "log.mcap"
    report = motoric.json(
        "sim", quadruped, "--set", "safety.tilt=0.01", "--episodes", 3, "--log", log
    )
    assert report["faults"] == [{"fault": "tilt", "culprit": "base_orientation", "episodes": 3}]
    assert report["falls"] == 3
    at_once = ("--set", "safety.tilt=1e-6", "--record", tmp_path / "one.npz")
    assert motoric.json("sim", quadruped, *at_once)["steps"] == 1
    last = messages_of(log)["/targets"][-1]
    assert (set(last.kp), set(last.kd)) == ({0}, {3})


def test_a_joint_that_the_action_leaves_out_goes_to_its_pose_at_the_limited_rate(
    motoric, examples, tmp_path
):
    keys = {
        "action": "{type: position, joints: slider}",
        "joints": "{names: [slider, hinge], default: 0, kp: 1, kd: 1}",
        "safety.rate": 1,
    }
    task = ("--task", examples / "cartpole/robot.yaml", *set_flags(keys))
    motoric("sim", examples / "cartpole/policy", *task, "--steps", 9, "--log", tmp_path / "a.mcap")
    hinge = column(messages_of(tmp_path / "a.mcap")["/targets"], "position")[:, 1]
    np.testing.assert_allclose(np.diff(hinge), -0.02)


def test_a_wrong_scale_is_named(motoric, quadruped):
    assert "unfamiliar" not in motoric.json("sim", quadruped, "--episodes", 3)
    report = motoric.json("sim", quadruped, "--set", "observation.projected_gravity.scale=-1")
    assert report["unfamiliar"][0] == "projected_gravity[2]"


@pytest.mark.parametrize("key", ["start=ramp", "action.between=interpolate", "safety.rate=10"])
def test_what_the_controller_does_reaches_the_physics(motoric, quadruped, key):
    plain = ("sim", quadruped, "--steps", 150, "--set", "command=[0.5,0,0]")
    changed = motoric.json(*plain, "--set", key)
    assert changed["falls"] == 0
    assert 0 < changed["mean_return"] != motoric.json(*plain)["mean_return"]


def test_bench_reports_a_loops_response_and_its_share_of_a_core(motoric, quadruped):
    report = motoric.json("bench", quadruped, "--rate", 200, "--seconds", 0.2, "--core", 1023)
    assert report["response"]["p50_us"] >= report["p50_us"] * 0.99
    assert report["core_share"] > 0
    assert_says(motoric.error("bench", quadruped, "--cold"), "--rate")


@contextlib.contextmanager
def started(*command, **options):
    pipe = subprocess.PIPE
    words = [str(word) for word in command]
    with subprocess.Popen(words, stdin=pipe, stdout=pipe, text=True, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def eventually(holds):
    end = time.monotonic() + 60
    while not (result := holds()):
        assert time.monotonic() < end
        time.sleep(0.05)
    return result


@pytest.fixture
def console(motoric, quadruped, tmp_path):
    """The example's two processes, and a way to type at one and await its answer."""
    programs = motoric.path.parent / "examples/robot"
    # A busy machine must not count as a fault here.
    patient = ("safety.missed=0.99", "safety.stale=0.99", "safety.ramp=1")
    with started(
        programs / "hardware", quadruped / "../scene.xml", "bus", cwd=tmp_path
    ) as hardware:
        assert "lying" in hardware.stdout.readline()
        with started(
            programs / "robot", "bus", quadruped, "log.mcap", *patient, cwd=tmp_path
        ) as robot:

            def tell(line, answer):
                if line:
                    print(line, file=robot.stdin, flush=True)
                for said in robot.stdout:
                    if answer in said:
                        return
                    assert "fallback" not in said
                pytest.fail(f"the program ended before it said '{answer}'")

            yield hardware, robot, tell


def test_the_example_gets_up_walks_swaps_and_replays(motoric, examples, console, tmp_path):
    hardware, robot, tell = console
    tell("go 0.6 0 0\nstart", "running")
    tell(f"swap {examples / 'cartpole/policy'}", "the policy takes 5")
    time.sleep(1)
    tell(f"swap {examples / 'quadruped/policy'}", "swapped")
    time.sleep(2)
    robot.communicate("quit\n")
    assert robot.returncode == 0
    distance, height = map(float, re.findall(r"\d\.\d+", hardware.stdout.read()))
    assert distance > 0.8
    assert height > 0.2

    messages = messages_of(tmp_path / "log.mcap")
    assert set(column(messages["/policy"], "policy")) == {0, 1}
    assert motoric.json("replay", tmp_path / "log.mcap")["compared"] == len(messages["/policy"])


def test_dead_hardware_is_a_fault_and_a_killed_programs_log_is_read(motoric, console, tmp_path):
    hardware, robot, tell = console
    tell("start", "running")
    hardware.kill()
    tell("", "fallback: the readings are too old")
    robot.kill()
    robot.wait()

    report = motoric.json("replay", tmp_path / "log.mcap")
    assert not report["finished"]
    topics = []
    with (tmp_path / "log.mcap").open("rb") as file, pytest.raises(EndOfFile):
        topics.extend(
            c.topic for _, c, _ in NonSeekingReader(file).iter_messages(log_time_order=False)
        )
    assert topics.count("/policy") == report["compared"] > 0


def test_the_window_takes_commands_from_the_keyboard(motoric, quadruped, tmp_path):
    no_display = {name: value for name, value in os.environ.items() if "DISPLAY" not in name}
    assert_says(motoric.error("sim", quadruped, "--view", env=no_display), "cannot open a window")

    log = tmp_path / "log.mcap"
    with started("Xvfb", "-displayfd", 1, "-screen", 0, "960x540x24") as server:
        env = no_display | {"DISPLAY": f":{server.stdout.readline().strip()}"}

        def xdotool(*words):
            return subprocess.run(
                ["xdotool", *words], env=env, capture_output=True, text=True
            ).stdout

        with started(
            motoric.path, "sim", quadruped, "--view", "--log", log, "--json", env=env
        ) as sim:
            eventually(
                lambda: log.exists() and xdotool("search", "--onlyvisible", "--name", "motoric")
            )
            xdotool("mousemove", "400", "300", "key", "x", "w", "Up", "w", "d", "r")

            def commands():
                with log.open("rb") as file, contextlib.suppress(Exception):
                    for _, channel, message in NonSeekingReader(file).iter_messages(
                        log_time_order=False
                    ):
                        if channel.topic == "/readings":
                            yield np.frombuffer(message.data[-24:]).tolist()

            eventually(lambda: list(commands()).count([0.3, -0.1, 0]) > 20)
            grab = [
                "ffmpeg",
                "-v",
                "error",
                "-f",
                "x11grab",
                "-i",
                env["DISPLAY"],
                "-frames:v",
                "1",
            ]
            pixels = subprocess.check_output([*grab, "-f", "rawvideo", "-pix_fmt", "rgb24", "-"])
            xdotool("key", "Escape")
            assert json.loads(sim.communicate(timeout=60)[0])["episodes"] == 2
        server.terminate()  # so that it removes its socket
        server.wait()

    red, _, blue = np.frombuffer(pixels, np.uint8).reshape(-1, 3).T.astype(int)
    assert (blue - red > 100).sum() > 1000  # the robot's shell
