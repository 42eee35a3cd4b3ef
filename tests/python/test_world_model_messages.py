"""What motoric refuses of a world model, and what it says that it assumed."""

import copy

import numpy as np
import pytest
from judge import assert_says, saved
from small_world_models import ARM, QUADRUPED

from reference.model import random_inputs, set_flags
from reference.world_model.planner import MANIPULATION_PLANNER, Planner

ASSUMED = "default (assumed)"
RECONSTRUCTED = {"image_norm": "imagenet", "feature_norm": "none", "concat_order": "images_first"}


@pytest.fixture(scope="module")
def arm(tmp_path_factory):
    return saved(ARM, tmp_path_factory.mktemp("arm"), with_config=False)


@pytest.fixture(scope="module")
def quadruped(tmp_path_factory):
    return saved(QUADRUPED, tmp_path_factory.mktemp("quadruped"))


@pytest.fixture
def refused(refusal):
    def run(world, entry, *flags, checkpoint=None, **changes):
        inputs = random_inputs(world.model, entry) | changes
        flags = ["--entry", entry, *flags]
        return refusal(*flags, checkpoint=checkpoint or world.path, inputs=inputs)

    return run


@pytest.mark.parametrize(
    ("shape", "dtype", "patterns"),
    [
        ((1, 2, 20, 34, 3), np.float32, ["float32", "uint8"]),
        ((1, 2, 20, 34, 3), np.uint16, ["uint16", "uint8"]),
        ((1, 2, 3, 20, 34), np.uint8, [r"2, 3, 20, 34\]"]),
        ((1, 20, 34, 3, 2), np.uint8, [r"20, 34, 3, 2\]"]),
        ((1, 2, 20, 34, 4), np.uint8, [r"20, 34, 4\]"]),
        ((1, 3, 20, 34, 3), np.uint8, [r"3, 20, 34, 3\]"]),
        ((2, 20, 34, 3), np.uint8, [r"\[2, 20, 34, 3\]"]),
        ((1, 2, 0, 34, 3), np.uint8, [r"0, 34, 3\]|empty"]),
    ],
    ids=[
        "float", "uint16", "channels first", "cameras last", "alpha", "a camera too many",
        "no batch", "no rows",
    ],
)  # fmt: skip
def test_a_wrong_image_is_named(refused, refusal, arm, shape, dtype, patterns):
    images = np.ones(shape, dtype)
    assert_says(refused(arm, "encode", extero_obs=images), "extero_obs", *patterns)
    message = refusal(checkpoint=arm.path, inputs={"obs": np.ones((1, 5)), "images": images})
    assert_says(message, "images", *patterns)


@pytest.mark.parametrize("shape", [(1, 31), (1, 6, 5)])
def test_a_wrong_height_map_is_named(refused, quadruped, shape):
    assert_says(refused(quadruped, "encode", extero_obs=np.ones(shape)), "extero_obs", r"\b30\b")


@pytest.mark.parametrize(
    "settings",
    [
        {"num_samples": 12, "mixture_coef": 0.25, "num_elites": 16},
        {"num_samples": 64, "mixture_coef": 0.015},
        {"mixture_coef": 0},
        {"delay": 5},
        {"delay": 0},
        {"iterations": 0},
        {"num_elites": 0},
        {"min_std": -0.1},
        {"warm_start": "rolled"},
        {"dynamics_mask": "future"},
        {"height_map": "6x6"},
        {"height_strides": "1,2,2"},
        {"height_strides": "2,2"},
    ],
    ids=lambda settings: " ".join(f"{name}={value}" for name, value in settings.items()),
)
def test_settings_that_cannot_hold_are_named(refusal, quadruped, settings):
    inputs = {"obs": np.ones((1, 5 + 30 + 2))}
    message = refusal(*set_flags(settings), checkpoint=quadruped.path, inputs=inputs)
    assert_says(message, list(settings)[-1])


def test_every_candidate_may_be_an_elite_and_the_delay_may_be_the_horizon(motoric, quadruped):
    flags = set_flags({"num_samples": 12, "mixture_coef": 0.25, "num_elites": 15, "delay": 4})
    action = motoric.run(quadruped.path, {"obs": np.ones((1, 5 + 30 + 2))}, *flags)["action"]
    assert action.shape == (1, 3)
    assert np.isfinite(action).all()


def test_noise_for_other_settings_is_named(refused, quadruped):
    flags = set_flags(QUADRUPED.planner._replace(iterations=3)._asdict())
    assert_says(refused(quadruped, "plan", *flags), "sample_noise", r"\b3, 12\b")


def test_the_ports_checkpoints_are_refused_by_name(refused, arm, tmp_path):
    weights = copy.deepcopy(arm.weights)
    params = weights["params"]
    params["encoder"]["resnet"] = params["encoder"].pop("image_enc")["trunks"]["0"]
    params["policy_temporal_query"] = params.pop("policy_query")
    del params["encoder"]["latent_norm"]
    checkpoint = ARM.save(weights, tmp_path / "run")
    assert_says(refused(arm, "encode", checkpoint=checkpoint), "encoder/resnet", r"\bport\b")


def test_inspect_says_what_is_reconstructed_and_what_was_assumed(motoric, arm):
    done = motoric("inspect", arm.path, "--set", "image_norm=unit")
    assert_says(done.stdout, "world_model", "camera encoder.* reconstructed")
    assert_says(done.stderr, "feature_norm", "concat_order", "dynamics_mask")
    assert "image_norm" not in done.stderr
    settings = motoric.json("inspect", arm.path)["settings"]
    for name, value in (RECONSTRUCTED | ARM.saved_settings()).items():
        assert settings[name] == {"value": value, "source": ASSUMED}


def test_a_quadruped_with_its_configuration_assumes_nothing(motoric, quadruped):
    done = motoric("inspect", quadruped.path)
    assert done.stderr == ""
    assert "reconstructed" not in done.stdout
    settings = motoric.json("inspect", quadruped.path)["settings"]
    for name, value in QUADRUPED.saved_settings().items():
        assert settings[name]["value"] == value
        assert settings[name]["source"].endswith("model_config.yaml")


def test_each_variant_has_its_own_published_planner(motoric, arm, quadruped):
    for world, planner in (arm, MANIPULATION_PLANNER), (quadruped, Planner()):
        settings = motoric.json("inspect", world.path)["settings"]
        for name, value in planner._asdict().items():
            assert type(value)(settings[name]["value"]) == value, name


def test_the_configuration_is_found_from_the_step_and_the_item(motoric, quadruped):
    inputs = random_inputs(QUADRUPED, "encode")
    expected = motoric.run(quadruped.path, inputs, "--entry", "encode")["latent"]
    for path in quadruped.path / "367004", quadruped.path / "367004/default":
        latent = motoric.run(path, inputs, "--entry", "encode")["latent"]
        np.testing.assert_array_equal(latent, expected)


def test_image_size_is_a_setting_where_no_input_gives_it(motoric, arm):
    report = motoric.json("inspect", arm.path, "--set", "image_size=48x64")
    assert report["entries"]["act"]["inputs"]["images"]["shape"] == ["batch", 2, 48, 64, 3]
