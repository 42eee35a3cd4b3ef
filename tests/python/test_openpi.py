"""π0.5 as a robot meets it: an observation goes to `motoric serve`, and actions come back."""

import subprocess

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from judge import assert_says, jit, saved
from small_pi05 import PLAIN, with_module

from reference.judges import ask_openpi
from reference.model import entry_function, set_flags
from reference.openpi import TOKENIZER, Robot, resize_with_pad, small_tokenizer, tokenize
from reference.protocol import serving

rng = np.random.default_rng(0)
BASE, WRIST = rng.integers(0, 256, (17, 11, 3), np.uint8), rng.integers(0, 256, (4, 5, 3), np.uint8)
STATE, NOISE = rng.normal(size=8), rng.normal(size=(4, 10, 9)).astype(np.float32)
SEED_CHUNK = rng.normal(size=(10, 7)).astype(np.float32)
PROMPT = "pick_up the bowl"
LIBERO = {
    "observation/image": BASE,
    "observation/wrist_image": WRIST,
    "observation/state": STATE,
    "prompt": PROMPT,
}
CLOSE = {"atol": 2e-4, "rtol": 0}
ENTRIES = "sample", "sample_corrected"


class Policy:
    """A folder as openpi ships one, and what Flax makes of it."""

    def __init__(self, robot, folder, noise=NOISE):
        self.robot, self.folder, self.noise = robot, folder, noise
        self.weights = saved(robot.model, folder).weights
        self.functions = {e: jit(entry_function(robot.model, e)) for e in ENTRIES}
        robot.save(folder)
        np.savez(folder / "noise.npz", noise=noise)

    def flags(self, **changes):
        model = self.robot.model
        lengths = {"action_horizon": model.action_horizon, "max_token_len": model.max_token_len}
        return set_flags(model.unsaved_settings() | lengths | changes)

    def served(self, motoric, *flags, **changes):
        noise = str(self.folder / "noise.npz")
        return serving(motoric.path, self.folder, *self.flags(noise=noise, **changes), *flags)

    def plain(self, views=(BASE, WRIST, None), state=STATE):
        inputs = self.robot.inputs(views, state, PROMPT) | {"noise": self.noise[:1]}
        return self.robot.restore(self.functions["sample"](self.weights, inputs)["actions"][0])

    def corrected(self, committed, delay, call=0):
        """The chunk in the model's space, and the confidence."""
        inputs = self.robot.inputs((BASE, WRIST, None), STATE, PROMPT) | {
            "noise": self.noise[[call]],
            "action_prefix": np.resize(committed, (1, 10, 9)),
            "prefix_mask": np.arange(10)[None] < len(committed),
            "delta_t": np.float32([delay]),
        }
        outputs = self.functions["sample_corrected"](self.weights, inputs)
        return np.asarray(outputs["actions"][0]), float(outputs["confidence"][0])

    def rounds(self, overlap, stride, count):
        """The chunk before each round and after the last, and each round's confidence."""
        chunks, confidences = [self.robot.padded("actions", SEED_CHUNK)], []
        for call in range(count):
            kept = overlap + call * stride
            chunk, confidence = self.corrected(chunks[-1][:kept], stride, call)
            chunks.append(np.vstack([chunks[-1][:kept], chunk[kept:]]))
            confidences.append(confidence)
        return [self.robot.restore(chunk) for chunk in chunks], confidences


@pytest.fixture(scope="module")
def policy(tmp_path_factory):
    return Policy(Robot(with_module(PLAIN)), tmp_path_factory.mktemp("openpi") / "pi05_libero")


@pytest.fixture(scope="module")
def server(motoric, policy):
    with policy.served(motoric) as running:
        yield running


def probe(motoric, *arguments):
    command = [motoric.path.with_name("openpi_probe"), *map(str, arguments)]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def test_images_are_resized_as_pillow_does_bit_for_bit(motoric, tmp_path):
    shapes = [(224, 224), (256, 256), (480, 640), (1, 1), *rng.integers(3, 500, (40, 2))]
    images = {f"{i}": rng.integers(0, 256, (*shape, 3), np.uint8) for i, shape in enumerate(shapes)}
    np.savez(tmp_path / "in.npz", **images)
    probe(motoric, "resize", tmp_path / "in.npz", tmp_path / "out.npz", 224)
    for name, resized in np.load(tmp_path / "out.npz").items():
        np.testing.assert_array_equal(resized, resize_with_pad(images.pop(name), 224), strict=True)
    assert not images


@settings(max_examples=40)
@given(
    prompt=st.text("the bowl_\n\t\r\x1c\x85\xa0\u3000é碗", max_size=20),
    state=st.lists(st.floats(-2, 2, allow_subnormal=False), max_size=4),
)
@example(prompt=" a ", state=[-1.0, -1e-9, -1e-30, 0.0, 127 / 128, 1.0])
def test_prompts_are_tokenised_as_openpi_does(motoric, tmp_path_factory, prompt, state):
    file = tmp_path_factory.getbasetemp() / "small.model"
    file.write_bytes(small_tokenizer())
    ids = probe(motoric, "tokens", file, prompt, *state).split()
    assert [*map(int, ids)] == tokenize(prompt, state)


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"prompt": np.array(PROMPT), "observation/wrist_image": WRIST.tolist()},
        {"prompt": PROMPT.encode(), "observation/state": STATE.tolist()},
        {"observation/image": ((BASE + 0.5) / 255).transpose(2, 0, 1)},
        {"observation/state": STATE.astype(">f8")},
        {"prompt": None, "tokenized_prompt": tokenize(PROMPT)},
        {"openpi/async": {"use_world_model": False}},
    ],
    ids=lambda changes: " ".join(changes),
)
def test_libero_gets_what_flax_gives_however_it_is_written(policy, server, changes):
    reply = server.infer(LIBERO | changes)
    assert reply.keys() == {"actions", "policy_timing", "server_timing"}
    np.testing.assert_allclose(reply["actions"], policy.plain(), **CLOSE, strict=True)


def test_droid_spells_its_state_out_in_the_prompt(motoric, tmp_path):
    policy = Policy(Robot(PLAIN.clone(max_token_len=80), "droid", 8, 8, True), tmp_path)
    request = {
        "observation/exterior_image_1_left": BASE,
        "observation/wrist_image_left": WRIST,
        "observation/joint_position": STATE[:7],
        "observation/gripper_position": STATE[7],
    }
    with policy.served(motoric, default_prompt=PROMPT) as server:
        np.testing.assert_allclose(server.infer(request)["actions"], policy.plain(), **CLOSE)


def test_pi0_on_libero_adds_the_state_to_its_actions(motoric, tmp_path):
    folder = tmp_path / "pi0_libero_low_mem_finetune/mine/100"
    policy = Policy(Robot(PLAIN.clone(is_pi05=False), "me/recordings"), folder)
    with policy.served(motoric) as server:
        expected = policy.plain() + np.append(STATE[:6], 0)
        np.testing.assert_allclose(server.infer(LIBERO)["actions"], expected, **CLOSE)


def test_any_other_robot_uses_the_models_own_keys(motoric, tmp_path):
    policy = Policy(Robot(PLAIN, "my/arm", 5, 4), tmp_path)
    request = {"image": {"right_wrist_0_rgb": WRIST}, "state": STATE[:5], "prompt": PROMPT}
    with policy.served(motoric, discrete_state_input=False) as server:
        expected = policy.plain((None, None, WRIST), STATE[:5])
        np.testing.assert_allclose(server.infer(request)["actions"], expected, **CLOSE)
        assert server.infer(request | {"prompt": 9 * PROMPT})["prompt_truncated"]
        assert server.infer(request | {"image_masks": {}})["ignored_keys"] == ["image_masks"]
        for change, cause in ({"image": {}}, "no camera"), ({"state": STATE[:4]}, "4 values"):
            with pytest.raises(RuntimeError, match=cause):
                server.infer(request | change)
        assert_says(server.notes(), "robot is not saved", "delta_actions is not saved")


def test_one_corrected_chunk(policy, server):
    asked = {"action_prefix": SEED_CHUNK[:4], "prefix_mask": np.arange(4) < 3, "delta_t": 3.0}
    reply = server.infer(LIBERO | {"openpi/async": {"use_world_model": True, **asked}})
    chunk, confidence = policy.corrected(policy.robot.padded("actions", SEED_CHUNK[:3]), 3)
    np.testing.assert_allclose(reply["actions"], policy.robot.restore(chunk), **CLOSE)
    np.testing.assert_allclose(reply["openpi/wm_confidence_kappa"], [confidence], **CLOSE)
    np.testing.assert_allclose(server.infer(LIBERO)["actions"], policy.plain(), **CLOSE)


def in_rounds(server, **schedule):
    schedule = {"enabled": True, "num_rounds": 4, "overlap": 2, "delta_t": 2.0} | schedule
    schedule["prev_chunk_tail"] = SEED_CHUNK[:2]
    seed = np.vstack([np.zeros((2, 7)), SEED_CHUNK[2:]])
    asked = {"use_world_model": True, "wm_seed_chunk": seed, "wm_multi_rollout": schedule}
    reply = server.infer(LIBERO | {"openpi/async": asked})
    return {key.removeprefix("openpi/"): value for key, value in reply.items()}


def test_rounds_follow_jetson_pis_schedule(policy, server):
    chunks, confidences = policy.rounds(overlap=2, stride=2, count=4)
    fixed = in_rounds(server)
    np.testing.assert_allclose(fixed["actions"], chunks[4], **CLOSE)
    np.testing.assert_allclose(fixed["wm_confidence_kappa"], confidences, **CLOSE)

    full = in_rounds(server, adaptive_kappa=True, kappa_delta=99)
    np.testing.assert_allclose(full["actions"], chunks[3], **CLOSE)
    assert (full["wm_stitch_n"], full["wm_adaptive_max_rounds"]) == (3, 3)

    early = in_rounds(server, adaptive_kappa=True, kappa_delta=-99)
    np.testing.assert_allclose(early["actions"], [*chunks[1][:4], *chunks[0][4:]], **CLOSE)
    assert early["wm_adaptive_exec_len"] == 2

    unsure = in_rounds(server, adaptive_kappa=True, adaptive_kappa_low_replan=True, kappa_delta=-99)
    np.testing.assert_allclose(unsure["wm_low_replan_rollout_actions"], chunks[1][:4], **CLOSE)
    np.testing.assert_allclose(unsure["wm_low_replan_glue_actions"], chunks[1][4:6], **CLOSE)
    assert "actions" not in unsure


def test_a_correction_that_fails_gives_a_plain_chunk_and_says_so(policy, server):
    reply = in_rounds(server, num_rounds=9)
    assert reply["wm_exception_fallback_full_pi0"]
    assert_says(reply["wm_exception"], "9 rounds", "do not fit")
    np.testing.assert_allclose(reply["actions"], policy.plain(), **CLOSE)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"prompt": None}, "no 'prompt'"),
        ({"observation/image": None}, "'observation/image' is missing"),
        ({"observation/image": BASE[..., 0]}, r"must be \[rows, columns, 3\]"),
        ({"observation/image": BASE.astype(np.float32)}, "floats from 0 to 1"),
        ({"observation/state": STATE[:7]}, r"must be \[8\]"),
        ({"observation/state": STATE * np.inf}, "NaN or infinity"),
        ({"tokenized_prompt": [300]}, "vocabulary"),
    ],
)
def test_a_bad_observation_gets_its_cause_and_no_path(server, changes, cause):
    with pytest.raises(RuntimeError, match=cause) as error:
        server.infer(LIBERO | changes)
    assert "pi05_libero" not in str(error.value)


def test_what_is_missing_around_the_weights_is_named(motoric, tmp_path):
    def message(*flags):
        return motoric.error("serve", tmp_path, "--port", 0, *flags, env={"HOME": str(tmp_path)})

    Policy(Robot(PLAIN), tmp_path)
    assert_says(message("--set", "config=pi05_droid"), "is for libero", "pi05_droid")
    (tmp_path / TOKENIZER).write_text('{"version": "1.0"}')
    assert_says(message(), TOKENIZER, "not a SentencePiece model")
    (tmp_path / TOKENIZER).unlink()
    assert_says(message(), f"big_vision/{TOKENIZER}", "--set tokenizer=")
    (statistics,) = tmp_path.rglob("norm_stats.json")
    statistics.write_text(statistics.read_text().replace("q99", "q98"))
    assert_says(message(), "norm_stats.json", "state/q99")
    statistics.unlink()
    assert_says(message(), "norm_stats.json", "--set norm_stats=")


def test_a_copy_serves_too_and_a_tokenizer_of_another_size_is_noted(motoric, tmp_path):
    Policy(Robot(PLAIN.clone(vocabulary=301)), tmp_path / "original")
    motoric("convert", tmp_path / "original", tmp_path / "copy", "--cast", "bfloat16")
    with serving(motoric.path, tmp_path / "copy") as server:
        assert server.infer(LIBERO)["actions"].shape == (10, 7)
        assert_says(server.notes(), f"copy/{TOKENIZER}: has 300 pieces, but the policy has 301")


def with_openpis_client(server, folder, steps, horizon, *flags):
    np.savez(folder / "observation.npz", **LIBERO)
    files = folder / "observation.npz", folder / "actions.npy"
    return ask_openpi(server.port, steps, horizon, *files, *flags), np.load(files[1])


def test_openpis_own_client_and_broker_get_the_right_actions(motoric, policy, tmp_path):
    (tmp_path / "key").write_text("sesame\n")
    with policy.served(motoric, "--api-key-file", tmp_path / "key") as server:
        report, actions = with_openpis_client(server, tmp_path, 12, 5, "--key", "sesame")
    np.testing.assert_allclose(actions, policy.plain()[np.arange(12) % 5], **CLOSE)
    assert report["robot"] == "libero"
    assert report["prev_total_ms"] > 0


def test_that_client_waits_out_a_call_that_outlasts_its_pings(motoric, tmp_path):
    """Its 20 s between pings and 20 s for a pong are cut to a fifth of a call each."""
    robot = Robot(PLAIN.clone(action_horizon=400, num_steps=1000))
    policy = Policy(robot, tmp_path, np.resize(NOISE, (1, 400, 9)))
    with policy.served(motoric) as server:
        expected = server.infer(LIBERO)
        ping = expected["server_timing"]["infer_ms"] / 5000
        _, actions = with_openpis_client(server, tmp_path, 400, 400, "--ping", ping)
    np.testing.assert_array_equal(actions, expected["actions"])
