"""Bad input ends with status 1, a message that names the cause and the cure, and no output."""

import json
import shutil

import numpy as np
import orbax.checkpoint as ocp
import pytest
from flax.traverse_util import flatten_dict, unflatten_dict
from judge import assert_says

from reference.brax_ppo import BraxPPO
from reference.model import random_weights

OBS = np.ones((2, 7), np.float32)
LFS_POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 4096\n"


@pytest.fixture
def copy(small, tmp_path):
    return shutil.copytree(small.path, tmp_path / small.path.name)


@pytest.fixture
def edited(small, tmp_path):
    """Saves the small checkpoint with leaves added, replaced or (given None) taken out."""

    def save(changes):
        leaves = flatten_dict(small.weights, sep="/") | changes
        weights = unflatten_dict({k: v for k, v in leaves.items() if v is not None}, sep="/")
        return small.model.clone(optimizer=None).save(weights, tmp_path / "run")

    return save


def data_files(checkpoint):
    return list(checkpoint.glob("train_state/ocdbt.process_0/d/*"))


def test_a_path_that_does_not_exist_is_named(refusal, tmp_path):
    assert_says(refusal(checkpoint=tmp_path / "nowhere"), "nowhere", "no such|not exist")


def test_a_folder_that_is_no_checkpoint_is_told_what_one_holds(motoric, refusal, tmp_path):
    folder = tmp_path / "holiday"
    folder.mkdir()
    (folder / "notes.txt").write_text("sun")
    for message in refusal(checkpoint=folder), motoric.error("inspect", folder):
        assert_says(message, "holiday", "no.* checkpoint", "_METADATA")


def test_truncated_data_is_named_with_its_size(refusal, copy):
    for file in data_files(copy):
        file.write_bytes(file.read_bytes()[:21])
    names = "|".join(file.name for file in data_files(copy))
    assert_says(refusal(checkpoint=copy), names, r"\b21\b", "again")


@pytest.mark.parametrize(
    "name", ["train_state/_METADATA", "train_state/manifest.ocdbt", "config/metadata"]
)
def test_a_truncated_index_or_configuration_is_named(refusal, copy, name):
    (copy / name).write_bytes((copy / name).read_bytes()[:30])
    assert_says(refusal(checkpoint=copy), name, "again")


@pytest.mark.parametrize(
    "files", ["**/*", "train_state/manifest.ocdbt", "train_state/ocdbt*/d/*", "config/metadata"]
)
def test_a_git_lfs_pointer_is_recognised(refusal, copy, files):
    for file in copy.glob(files):
        if file.is_file():
            file.write_text(LFS_POINTER)
    assert_says(refusal(checkpoint=copy), copy.name, "LFS pointer", "git lfs pull")


def test_an_unknown_family_can_be_inspected_but_not_run(motoric, refusal, tmp_path):
    checkpoint = tmp_path / "other"
    ocp.PyTreeCheckpointer().save(checkpoint, {"encoder": {"table": np.zeros((4, 5), np.float32)}})
    assert_says(refusal(checkpoint=checkpoint), "other", "family", "brax_ppo", "inspect")
    assert_says(motoric("inspect", checkpoint).stdout, "encoder", "table")
    report = motoric.json("inspect", checkpoint)
    assert (report["family"], list(report["leaves"])) == (None, ["encoder/table"])


@pytest.mark.parametrize(
    "leaf",
    [
        "params/actor/Dense_1/bias",
        "params/actor/Dense_1/kernel",
        "params/actor/LayerNorm_0/scale",
        "params/log_std",
        "run_stats/RunningMeanStd_0/var",
    ],
)
def test_a_missing_weight_is_named(refusal, edited, leaf):
    assert_says(refusal(checkpoint=edited({leaf: None})), leaf, "missing", "save it again")


def test_a_gap_in_the_layers_numbers_is_a_missing_layer(refusal, edited):
    checkpoint = edited({"params/actor/Dense_7/kernel": np.ones((3, 3), np.float32)})
    assert_says(refusal(checkpoint=checkpoint), "params/actor/Dense_3", "missing")


def test_a_mixture_of_experts_is_refused_by_name(refusal, edited):
    checkpoint = edited({"params/actor_moe_layer_0/gate/kernel": np.ones((7, 4), np.float32)})
    assert_says(refusal(checkpoint=checkpoint), "mixture of experts")


@pytest.mark.parametrize(
    "leaf", ["params/actor/Dense_0/lora_a", "params/actor/LayerNorm_2/scale", "params/temperature"]
)
def test_an_unexplained_weight_is_named(refusal, edited, leaf):
    assert_says(
        refusal(checkpoint=edited({leaf: np.ones((3, 3), np.float32)})), leaf, "save the checkpoint"
    )


@pytest.mark.parametrize(
    ("kernel", "cause"),
    [
        (np.ones((41, 24), np.float32), "41.*40|40.*41"),
        (np.ones((2, 40, 24), np.float32), "2, 40, 24"),
        (np.full((40, 24), np.nan, np.float32), "NaN"),
    ],
    ids=["rows", "seed axis", "nan"],
)
def test_a_weight_that_cannot_be_right_is_named(refusal, edited, kernel, cause):
    leaf = "params/actor/Dense_1/kernel"
    assert_says(refusal(checkpoint=edited({leaf: kernel})), leaf, cause)


def test_a_tower_that_reads_a_group_asks_for_its_indices(refusal, small, tmp_path):
    model = small.model.clone(actor_obs_ind=((0, 4),), optimizer=None)
    checkpoint = model.save(random_weights(model), tmp_path / "run")
    assert_says(refusal(checkpoint=checkpoint), r"\b4\b", r"\b7\b", "actor_obs_ind")
    assert_says(refusal("--set", "actor_obs_ind=4:8", checkpoint=checkpoint), "4:8", r"\b7\b")


def test_a_checkpoint_without_its_critic_acts_but_has_no_value(motoric, refusal, tmp_path):
    model = BraxPPO(observation_size=7, policy_widths=(8,), value_widths=(), save_critic=False)
    checkpoint = model.save(random_weights(model), tmp_path / "run")
    assert motoric.run(checkpoint, {"obs": OBS})["action"].shape == (2, 12)
    assert_says(refusal("--entry", "value", checkpoint=checkpoint), "value", r"\bact\b|critic")


@pytest.mark.parametrize(
    ("inputs", "patterns"),
    [
        ({"noise": np.ones((2, 3))}, ["obs", r"\b7\b"]),
        ({"obs": np.ones((2, 6))}, ["obs", r"\[2, 6\]", r"\b7\]"]),
        ({"obs": np.ones((7, 2))}, ["obs", r"\[7, 2\]", r"\b7\]"]),
        ({"obs": np.ones((2, 1, 7))}, ["obs", r"\[2, 1, 7\]"]),
        ({"obs": np.ones((0, 7))}, ["obs", r"\[0, 7\]|empty"]),
        ({"obs": OBS, "noise": np.ones((5, 3))}, ["noise", r"\b5\b", r"\b2\b"]),
        ({"obs": OBS * [1, 1, 1, np.nan, 1, 1, 1]}, ["obs", "NaN"]),
        ({"obs": OBS, "noise": np.full((2, 3), -np.inf)}, ["noise", "inf"]),
        ({"obs": np.full((2, 7), 1e300)}, ["obs", "inf|float32"]),
        ({"obs": OBS, "nois": np.ones((2, 3))}, ["nois'", "did you mean 'noise'"]),
        ({"obs": np.full((2, 7), "x")}, ["obs"]),
    ],
    ids=[
        "missing", "narrow", "transposed", "extra axis", "no rows", "batches differ", "nan",
        "infinite", "beyond float32", "of no entry", "text",
    ],
)  # fmt: skip
def test_a_bad_input_is_named(refusal, inputs, patterns):
    assert_says(refusal(inputs=inputs), r"in\.npz", *patterns)


def test_an_input_file_of_another_kind_is_named(refusal):
    assert_says(refusal(inputs=b"0.1,0.2,0.3\n"), r"in\.npz", "savez")


@pytest.mark.parametrize(
    ("setting", "patterns"),
    [
        ("activaton=relu", ["activaton", "did you mean 'activation'"]),
        ("activation=rleu", ["rleu", "relu"]),
        ("layernorm_eps=0,001", ["layernorm_eps", r"0\.001"]),
        ("layernorm_eps=-1", ["layernorm_eps", "above zero"]),
    ],
)
def test_a_mistyped_setting_is_corrected(refusal, setting, patterns):
    assert_says(refusal("--set", setting), *patterns)


def test_a_mistyped_entry_is_corrected(refusal):
    assert_says(refusal("--entry", "valeu"), "valeu", "value")


def test_a_saved_activation_that_is_not_supported_is_named(refusal, copy):
    (copy / "config/metadata").write_text(json.dumps({"experiment": {"activation": "hard_tanh"}}))
    assert_says(refusal(checkpoint=copy), "config/metadata", "hard_tanh", "--set")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "command"),
        (["walk"], "walk"),
        (["inspect"], "PATH"),
        (["inspect", "x", "--colour"], "--colour"),
        (["inspect", "x", "--set", "activation"], "--set"),
        (["run", "x", "--output", "out.npz"], "--input"),
        (["bench", "x", "--threads", "0"], "--threads"),
        (["bench", "x", "--seconds", "soon"], "--seconds"),
    ],
)
def test_wrong_usage_ends_with_status_2(motoric, arguments, cause):
    done = motoric(*arguments, status=2)
    assert done.stdout == ""
    assert_says(done.stderr, cause)
