"""What `inspect`, `run` and `bench` accept and print."""

import hashlib
import re

import numpy as np
import pytest
from flax.traverse_util import flatten_dict

from reference.model import random_inputs


@pytest.fixture
def inputs(small):
    return random_inputs(small.model, "act", batch=5)


def test_help_lists_the_commands(motoric):
    assert {"inspect", "run", "bench", "sim"} <= set(motoric("--help").stdout.split())


@pytest.mark.parametrize(
    ("command", "flags"),
    [
        ("inspect", "--sha256"),
        ("run", "--entry --input --output"),
        ("bench", "--entry --input --rate --seconds"),
        ("sim", "--task --entry --scene --episodes --steps --seed --record --video"),
    ],
)
def test_a_commands_help_has_its_flags_and_an_example(motoric, command, flags):
    text = motoric(command, "--help").stdout
    assert {"--set", "--threads", "--json", *flags.split()} <= set(re.findall(r"--\w+", text))
    assert text.count(f"motoric {command} ") >= 2


def test_inspect_reports_each_leaf_as_numpy_sees_it(motoric, small):
    report = motoric.json("inspect", small.path, "--sha256")
    assert report["family"] == "mlp_ppo"
    for name, array in flatten_dict(small.weights, sep="/").items():
        leaf = report["leaves"][name]
        assert (leaf["dtype"], leaf["shape"]) == ("float32", list(array.shape))
        assert leaf["sha256"] == hashlib.sha256(array.tobytes()).hexdigest()


def test_inspect_shows_the_entries_and_where_each_setting_came_from(motoric, small):
    text = motoric("inspect", small.path, "--set", "layernorm_eps=0.25").stdout
    for pattern in (
        "mlp_ppo",
        r"obs\W+batch, 7\]",
        r"action\W+batch, 3\]",
        r"value\W+batch\]",
        r"activation\W+elu .*config/metadata",
        r"layernorm_eps\W+0\.25 .*--set",
        "Dense_2",
    ):
        assert re.search(pattern, text), pattern


def test_an_assumed_activation_is_announced_and_a_known_one_is_not(
    motoric, small, inputs, tmp_path
):
    np.savez(tmp_path / "in.npz", **inputs)
    files = ["--input", tmp_path / "in.npz", "--output", tmp_path / "out.npz"]
    bare = small.model.save(small.weights, tmp_path, with_config=False)
    assert re.search("activation.*silu", motoric("run", bare, *files).stderr)
    assert "activation" not in motoric("run", bare, *files, "--set", "activation=elu").stderr
    assert "activation" not in motoric("run", small.path, *files).stderr


@pytest.mark.parametrize(
    ("convert", "save"),
    [
        (np.float64, np.savez),
        (np.asfortranarray, np.savez),
        (np.asarray, np.savez_compressed),
        (lambda x: np.asfortranarray(x, ">f8"), np.savez_compressed),
    ],
    ids=["float64", "fortran", "compressed", "all and big-endian"],
)
def test_how_an_input_was_saved_changes_no_bit(motoric, small, inputs, convert, save):
    converted = {name: convert(array) for name, array in inputs.items()}
    np.testing.assert_array_equal(
        motoric.run(small.path, converted, save=save)["action"],
        motoric.run(small.path, inputs)["action"],
    )


def test_another_entrys_input_is_ignored(motoric, small, inputs):
    np.testing.assert_array_equal(
        motoric.run(small.path, inputs, "--entry", "value")["value"],
        motoric.run(small.path, {"obs": inputs["obs"]}, "--entry", "value")["value"],
    )


def test_run_step_and_item_folders_are_the_same_policy(motoric, small, inputs):
    expected = motoric.run(small.path, inputs)["action"]
    for path in small.path.parent, small.path / "train_state", f"{small.path}/config/../":
        np.testing.assert_array_equal(motoric.run(path, inputs)["action"], expected)


def test_run_prints_one_json_object_and_writes_its_file(motoric, small, inputs, tmp_path):
    np.savez(tmp_path / "in.npz", **inputs)
    files = ["--input", "in.npz", "--output", "out.npz"]
    assert isinstance(motoric.json("run", small.path, *files, cwd=tmp_path), dict)
    assert np.load(tmp_path / "out.npz")["action"].shape == (5, 3)


@pytest.mark.parametrize("flags", [[], ["--entry", "value", "--threads", 2], ["--rate", 500]])
def test_bench_reports_percentiles_in_order(motoric, small, flags):
    report = motoric.json("bench", small.path, "--seconds", 0.05, *flags)
    assert 0 < report["p50_us"] <= report["p99_us"] <= report["p999_us"] <= report["max_us"]
