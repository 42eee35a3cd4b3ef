"""The five schedules: their chunks against Flax, and their episodes in `sim`."""

import contextlib
import pathlib
import shutil
import threading

import numpy as np
import pytest
import websockets.sync.server
from judge import assert_says, check, jit, saved
from small_pi05 import PLAIN, with_module
from test_openpi import BASE, CLOSE, LIBERO, NOISE, PROMPT, SEED_CHUNK, STATE, WRIST, Policy
from test_train_distill import SMALL

from reference.distill import Distill
from reference.model import entry_function, random_inputs, set_flags
from reference.openpi import Robot
from reference.protocol import pack, serving, unpack

ROOT = pathlib.Path(__file__).resolve().parents[2]
EXAMPLE, TASK = ROOT / "examples/foresight/policy", ROOT / "examples/foresight/robot.yaml"
SCHEDULES = "synchronous", "naive", "rtc", "corrected", "confident"


@pytest.fixture(scope="module")
def policy(tmp_path_factory):
    """Its record says that chunks begin on arrival, and that confidence never falls too far."""
    made = Policy(Robot(with_module(PLAIN)), tmp_path_factory.mktemp("schedule") / "run")
    shutil.copy(ROOT / "tests/fixtures/policy_config_v1.yaml", made.folder / "policy_config.yaml")
    return made


def served(motoric, policy, **settings):
    flags = set_flags(settings | {"noise": str(policy.folder / "noise.npz")})
    return serving(motoric.path, policy.folder, *flags)


@pytest.fixture(scope="module")
def server(motoric, policy):
    with served(motoric, policy, rtc=True) as running:
        yield running


def scheduled(schedule, **fields):
    return LIBERO | {"motoric/schedule": {"schedule": schedule} | fields}


def corrected(policy, rows, call=0):
    """In the robot's units, with the confidence."""
    chunk, confidence = policy.corrected(policy.robot.padded("actions", rows), len(rows), call)
    return policy.robot.restore(chunk), confidence


def test_a_students_guided_chunk_agrees_with_flax(motoric, tmp_path):
    model = Distill(SMALL, buffer_capacity=9, steps=4)
    student, inputs = saved(model, tmp_path), random_inputs(model, "act_guided", batch=3)
    check(motoric, model, student.path, student.weights, "act_guided", inputs)


def test_a_guided_chunk_agrees_with_flax(policy, server):
    weights = np.float32([1, 1, 0.5, 0.1])
    inputs = policy.robot.inputs((BASE, WRIST, None), STATE, PROMPT) | {
        "noise": NOISE[:1],
        "target": policy.robot.padded("actions", SEED_CHUNK)[None],
        "target_weights": np.pad(weights, (0, 6))[None],
    }
    chunk = jit(entry_function(policy.robot.model, "sample_guided"))(policy.weights, inputs)
    reply = server.infer(scheduled("rtc", target=SEED_CHUNK[:4], target_weights=weights))
    np.testing.assert_allclose(reply["actions"], policy.robot.restore(chunk["actions"][0]), 0, 1e-3)
    assert np.abs(reply["actions"] - policy.plain()).max() > 0.1


def test_a_chunk_that_begins_on_arrival_says_so_or_is_shifted(policy, server):
    committed = SEED_CHUNK[:3]
    chunk, _ = corrected(policy, committed)
    reply = server.infer(scheduled("corrected", committed=committed))
    np.testing.assert_allclose(reply["actions"], chunk, **CLOSE)
    assert reply["first_step"] == 3

    options = {"use_world_model": True, "ae_proprio_source": "prefix_t"}
    request = options | {"action_prefix": committed, "delta_t": 3.0}
    reply = server.infer(LIBERO | {"openpi/async": request})
    np.testing.assert_allclose(reply["actions"], np.vstack([committed, chunk[:7]]), **CLOSE)
    reply = server.infer(LIBERO | {"openpi/async": request | {"delta_t": 2.0}})
    assert_says(reply["openpi/wm_exception"], "delta_t must be their number")

    rounds = {"enabled": True, "num_rounds": 2, "overlap": 3, "delta_t": 2.0}
    request = options | {"wm_seed_chunk": SEED_CHUNK, "wm_multi_rollout": rounds}
    kept = policy.robot.padded("actions", committed)
    kept = np.vstack([kept, policy.corrected(kept, 3)[0][:2]])
    expected = policy.robot.restore(np.vstack([kept, policy.corrected(kept, 5, call=1)[0][:5]]))
    reply = server.infer(LIBERO | {"openpi/async": request})
    np.testing.assert_allclose(reply["actions"], expected, **CLOSE)


FIRST = scheduled("confident", committed=SEED_CHUNK[:2])
LATER = {"step": 3, "executed": SEED_CHUNK[:3], "committed": SEED_CHUNK[3:5]}


@pytest.mark.parametrize("origin", ["arrival", "observation"])
def test_one_look_serves_until_confidence_falls(motoric, policy, origin):
    (_, first), (chunk, later) = (corrected(policy, SEED_CHUNK[:n], call=1) for n in (2, 5))
    for margin in 0.01, -0.01:
        drop = first - later + margin
        with (
            served(motoric, policy, chunk_origin=origin, kappa_delta=drop) as server,
            server.connect() as client,
        ):
            assert client.infer(FIRST)["has_looked"]
            reply = client.infer(scheduled("confident", **LATER) | {"observation/image": 0 * BASE})
        assert reply["has_looked"] == (margin < 0)
        assert reply["first_step"] == (2 if origin == "arrival" else 0)
        if margin > 0:
            np.testing.assert_allclose(
                reply["actions"], chunk[0 if origin == "arrival" else 3 :], **CLOSE
            )


def test_a_look_is_not_kept_when_it_could_mislead(server):
    def looks_again(changes, meanwhile=lambda: None, **keys):
        with server.connect() as client:
            client.infer(FIRST)
            meanwhile()
            return client.infer(scheduled("confident", **LATER | changes) | keys)["has_looked"]

    assert not looks_again({})
    assert looks_again({}, prompt="the bowl")
    assert looks_again({}, meanwhile=lambda: server.infer(LIBERO))
    assert looks_again({"episode": 1})
    assert looks_again({"step": 4})  # one action is unknown
    assert looks_again({"step": 8, "executed": SEED_CHUNK[:8]})  # beyond max_delta_t


def sim(motoric, location, *flags, episodes=2, **keys):
    return motoric.json(
        "sim", location, "--task", TASK, "--episodes", episodes, *flags, *set_flags(keys)
    )


def test_the_examples_module_makes_up_for_a_delay_that_hurts(motoric):
    runs = {name: sim(motoric, EXAMPLE, episodes=40, schedule=name) for name in SCHEDULES}
    success = {name: run["success_rate"] for name, run in runs.items()}
    assert min(success["corrected"], success["confident"]) >= 0.75
    assert success["naive"] <= 0.5
    assert runs["confident"]["schedule"]["looks"] < 0.6 * runs["corrected"]["schedule"]["looks"]
    assert runs["synchronous"]["schedule"]["holds"] > 4 * runs["naive"]["schedule"]["holds"]


def test_a_server_gives_the_same_episodes_as_the_process_itself(motoric, tmp_path):
    np.savez(tmp_path / "noise.npz", noise=np.random.default_rng(0).normal(size=(2, 16, 2)))
    noise = {"noise": str(tmp_path / "noise.npz")}
    with serving(motoric.path, EXAMPLE, *set_flags(noise | {"rtc": True})) as server:
        for name in SCHEDULES:
            here = sim(motoric, EXAMPLE, schedule=name, **noise)
            there = sim(motoric, server.url, schedule=name)
            assert (here["returns"], here["schedule"]) == (there["returns"], there["schedule"])


def test_a_server_with_other_weights_or_settings_has_another_fingerprint(motoric, small, tmp_path):
    def fingerprint(*arguments):
        with serving(motoric.path, *arguments) as server, server.connect() as client:
            return client.metadata["fingerprint"]

    first = fingerprint(small.path)
    assert first == fingerprint(small.path)
    assert first != fingerprint(small.path, "--set", "activation=tanh")
    assert first != fingerprint(saved(small.model, tmp_path).path)


def test_a_student_is_scheduled_here_and_behind_a_server(motoric, tmp_path):
    student = saved(Distill(SMALL, buffer_capacity=9), tmp_path).path
    sled = ["--task", "sled", *set_flags({"depth_size": "8x12", "steps": 3})]

    def returns(location, *flags, **keys):
        return motoric.json("sim", location, *flags, *set_flags(keys | {"execute": 2}))["returns"]

    assert returns(student, *sled) == returns(student, *sled, schedule="synchronous")
    guided = returns(student, *sled, schedule="rtc", delay=1)
    assert guided != returns(student, *sled, schedule="naive", delay=1)
    flags = "--entry", "act_guided", *set_flags({"steps": 3, "image_size": "8x12"})
    with serving(motoric.path, student, *flags) as server:
        assert guided == returns(server.url, *sled[:3], "depth_size=8x12", schedule="rtc", delay=1)


@contextlib.contextmanager
def foreign_server(corrects):
    """Says as little of itself as openpi's does. Gives its address, and the requests so far."""
    requests = []

    def serve(socket):
        socket.send(pack({}))
        with contextlib.suppress(websockets.ConnectionClosed):
            for message in socket:
                requests.append(unpack(message))
                is_corrected = corrects and "openpi/async" in requests[-1]
                actions = np.full((10, 2), len(requests) / 100)
                socket.send(pack({"actions": actions, "openpi/async_world_model": is_corrected}))

    with websockets.sync.server.serve(serve, "127.0.0.1", 0) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"ws://127.0.0.1:{server.socket.getsockname()[1]}", requests


def test_jetson_pis_server_is_asked_in_its_own_terms(motoric):
    with foreign_server(corrects=True) as (url, requests):
        sim(motoric, url, episodes=1, robot="generic", delay=3)
    last = requests[-1]
    assert last["image"]["base_0_rgb"].shape == (48, 48, 3)
    assert last["prompt"].startswith("follow the")
    assert last["openpi/async"]["delta_t"] == 3
    previous = np.full((3, 2), (len(requests) - 1) / 100, np.float32)
    np.testing.assert_array_equal(last["openpi/async"]["action_prefix"], previous)

    with foreign_server(corrects=False) as (url, _):
        assert_says(motoric.error("sim", url, "--task", TASK), "--set robot=")
        flags = "--task", TASK, "--set", "robot=generic"
        assert_says(motoric.error("sim", url, *flags), url, "did not correct", "naive")


def test_on_the_wall_clock_the_steps_go_on_while_the_policy_thinks(motoric):
    run = sim(motoric, EXAMPLE, "--steps", 30, episodes=1, clock="wall", delay=4)
    assert run["steps"] == 30
    assert run["schedule"]["holds"] >= 4
    assert 0 < run["clock"]["rate_hz"] <= 20


def test_a_delay_is_the_policys_even_if_no_schedule_is_named(motoric):
    assert (
        sim(motoric, EXAMPLE, schedule="null")["returns"]
        == sim(motoric, EXAMPLE, schedule="synchronous")["returns"]
    )


def test_a_robot_that_stops_when_dry_fails_its_episode(motoric):
    run = sim(motoric, EXAMPLE, schedule="naive", delay=12, when_dry="stop")
    assert (run["schedule"]["stops"], run["success_rate"]) == (2, 0)


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ("schedule=corected", "did you mean 'corrected'"),
        ("delay=[1,2]", "one number of steps"),
        ("execute=17", "16 actions"),
        ("cameras=2", "trained with cameras=2, and is shown 1"),
        ("clock=sun", "steps.*wall"),
    ],
)
def test_a_bad_timing_is_refused(motoric, setting, cause):
    assert_says(motoric.error("sim", EXAMPLE, "--set", setting), cause)


def test_a_policy_with_no_chunks_has_no_schedule(motoric, examples):
    flags = "sim", examples / "cartpole/policy", "--task", examples / "cartpole/robot.yaml", "--set"
    assert_says(motoric.error(*flags, "schedule=naive"), "no chunk of actions")
    assert_says(motoric.error(*flags, "clock=wall"), "give the key 'schedule'")


def test_the_servers_fingerprint_follows_the_statistics_and_the_tokenizer(motoric, tmp_path):
    def fingerprint():
        with (
            serving(motoric.path, folder, "--set", f"tokenizer={tokenizer}") as server,
            server.connect() as client,
        ):
            return client.metadata["fingerprint"]

    folder = shutil.copytree(EXAMPLE, tmp_path / "policy")
    tokenizer = pathlib.Path(shutil.copy(folder / "tokenizer.model", tmp_path))
    first = fingerprint()
    assert fingerprint() == first
    tokenizer.touch()
    before = fingerprint()
    assert before != first
    (folder / "assets/robot/norm_stats.json").touch()
    assert fingerprint() != before
