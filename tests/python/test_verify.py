"""What `verify`, `diff` and `--expect` find, with NumPy as the judge."""

import hashlib
import json
import os
import shutil

import flax.serialization
import jax.numpy as jnp
import numpy as np
import orbax.checkpoint as ocp
import pytest
from flax.traverse_util import flatten_dict

OTHER_DIGEST = "v1:" + "0" * 64


@pytest.fixture
def save(tmp_path):
    def write(name, tree, **options):
        if name.endswith(".msgpack"):
            (tmp_path / name).write_bytes(flax.serialization.to_bytes(tree))
        else:
            ocp.Checkpointer(ocp.PyTreeCheckpointHandler(**options)).save(tmp_path / name, tree)
        return tmp_path / name

    return write


def documented_digest(leaves):
    listing = b"motoric content 1\n"
    for name in sorted(leaves, key=str.encode):
        if isinstance(value := leaves[name], str):
            kind, content = "string", value.encode()
        else:
            array = np.asarray(value)
            kind, content = f"{array.dtype} {list(array.shape)}", array.tobytes()
        line = f"{len(name.encode())}:{name} {kind} {hashlib.sha256(content).hexdigest()}\n"
        listing += line.encode()
    return "v1:" + hashlib.sha256(listing).hexdigest()


def test_the_digest_is_the_documented_one_however_the_tree_is_stored(motoric, save):
    tree = {
        "é": np.random.default_rng(0).normal(size=(300, 500)).astype(jnp.bfloat16),
        "list": list(range(11)),
        "a": {"text": "gö2", "none": None},
        "a.b/c": np.array([True, False]),
    }
    leaves = flatten_dict(flax.serialization.to_state_dict(tree), sep="/")
    expected = documented_digest({k: v for k, v in leaves.items() if v is not None})
    copies = [
        save("ocdbt", tree),
        save("zarr3", tree, use_zarr3=True, use_ocdbt=False),
        save("flax.msgpack", dict(reversed(tree.items()))),
    ]
    for copy in copies:
        assert motoric.json("verify", copy)["digest"] == expected
        assert expected in motoric("verify", copy, "--expect", expected.upper()).stdout
        assert motoric.json("diff", copies[0], copy)["equal"]


def test_non_finite_values_are_counted_and_placed(motoric, save):
    tree = {"finite": np.ones(3), "bits": np.full(3, -1)}
    for dtype in "float16", "bfloat16", "float8_e5m2", "float32", "float64", "complex64":
        tree[dtype] = array = np.zeros((300, 300), jnp.dtype(dtype))
        array[250, 7], array[299, -2:] = -np.inf, np.nan
    tree["complex64"][250, 7] = complex(0, np.inf)
    path = save("tree", tree)
    report = motoric.json("verify", path, status=1)
    counts = {"nan": 2, "infinite": 1, "first": 250 * 300 + 7}
    assert report["non_finite"] == dict.fromkeys(tree.keys() - {"finite", "bits"}, counts)
    assert (report["ok"], report["damage"]) == (False, [])
    text = motoric("verify", path, "--allow-non-finite").stdout
    assert "float32: 2 NaN and 1 infinite of 90,000, the first at [250, 7]" in text


def test_all_damage_is_listed_with_the_step_before(motoric, save):
    tree = {name: np.arange(99.0) for name in ("absent", "short", "hidden", "sound")}
    older, newest = (save(f"run/{step}", tree, use_ocdbt=False) for step in (1, 2))
    (newest / "absent/0").unlink()
    (newest / "hidden/.zarray").unlink()
    os.truncate(newest / "short/0", 20)
    report = motoric.json("verify", newest.parent, status=1)
    assert (len(report["damage"]), report["arrays"], report["digest"]) == (3, 1, None)
    message = motoric.error("verify", newest.parent)
    assert all(line in message for line in [*report["damage"], str(older)])


@pytest.mark.parametrize("command", ["verify", "inspect", "run", "bench", "sim"])
def test_every_command_refuses_another_digest(motoric, examples, tmp_path, command):
    policy = examples / "cartpole/policy"
    np.savez(tmp_path / "in.npz", obs=np.zeros((1, 5)))
    flags = {
        "run": ["--input", tmp_path / "in.npz", "--output", tmp_path / "out.npz"],
        "bench": ["--seconds", 0.01],
        "sim": ["--task", examples / "cartpole/robot.yaml", "--steps", 2],
    }
    words = [command, policy, *flags.get(command, []), "--expect"]
    digest = motoric.json("verify", policy)["digest"]
    message = motoric.error(*words, OTHER_DIGEST)
    assert digest in message
    assert OTHER_DIGEST in message
    assert not (tmp_path / "out.npz").exists()
    motoric(*words, digest)
    assert "not a digest" in motoric(*words, "", status=2).stderr  # as from an unset variable


def test_diff_names_each_kind_of_difference_with_its_size(motoric, save):
    old = np.random.default_rng(0).normal(size=(400, 300)).astype(np.float32)
    new = old.copy()
    new[::7] *= 1.01
    new[399, 5] += 3
    common = {"same": old, "nan": np.array([np.nan])}
    a = {"gone": 1, "moved": old, "cast": old, "shape": old, "text": "x", "empty": None}
    b = {"new": 2, "moved": new, "cast": old.astype(jnp.bfloat16), "shape": old.T, "text": "y"}
    paths = save("a", common | a), save("b.msgpack", common | b)
    report = motoric.json("diff", *paths, status=1)
    found = {difference["leaf"]: difference for difference in report["differences"]}
    assert {name: difference["kind"] for name, difference in found.items()} == {
        "gone": "only_in_a",
        "new": "only_in_b",
        "moved": "changed",
        "cast": "retyped",
        "shape": "reshaped",
        "text": "changed",
    }
    assert (report["equal_leaves"], report["unmatched_empty_nodes"]) == (2, ["empty"])
    for name in "moved", "cast":
        step = np.abs(b[name].astype(np.float64) - old)
        assert found[name]["count"] == np.count_nonzero(step)
        assert (found[name]["max_abs"], found[name]["max_abs_at"]) == (step.max(), step.argmax())
        relative = np.linalg.norm(step) / np.linalg.norm(old.astype(np.float64))
        assert found[name]["relative"] == pytest.approx(relative, 1e-12)
    done = motoric("diff", *paths, status=1)
    assert "float32 [400, 300] → float32 [300, 400]" in done.stdout
    assert " at [399, 5], relative " in done.stdout
    assert "error" not in done.stderr


def test_limits_come_from_the_environment(motoric, small):
    def limits(text):
        return {"env": os.environ | {"MOTORIC_LIMITS": text}}

    assert "MOTORIC_LIMITS=leaves=" in motoric.error("inspect", small.path, **limits("leaves=2"))
    assert "did you mean" in motoric.error("verify", small.path, **limits("leafs=2"))
    motoric("verify", small.path, **limits("leaves=5000000,array_bytes=1TiB"))


def test_no_command_lets_a_name_steer_the_terminal(motoric, small, save, tmp_path):
    name = "\x1b[2J\x07\r\x9b\u202e\nnote: forged"
    run = tmp_path / f"run{name}"
    policy = shutil.copytree(small.path, run / "1")
    odd = small.model.clone(optimizer=None).save(
        small.weights | {"params": small.weights["params"] | {name: np.ones(2)}}, run / "odd"
    )
    tree = {name: {name: np.array([np.nan]), "text": name, "none": None}}
    sound, damaged = (save(f"{name}{i}", tree, use_ocdbt=False) for i in "ab")
    next(damaged.glob("*/0")).unlink()
    np.savez(tmp_path / "in.npz", **{"obs": np.ones((1, 7)), name[:4]: np.ones(1)})
    files = ["--input", tmp_path / "in.npz", "--output", tmp_path / f"{name}.npz"]
    commands = [
        (0, "inspect", sound),
        (0, "inspect", sound / "_METADATA"),
        (1, "inspect", damaged),
        (1, "inspect", odd),
        (1, "verify", sound),
        (1, "verify", damaged),
        (1, "diff", sound, policy),
        (1, "diff", sound, damaged),
        (1, "run", policy, *files),
        (1, "bench", odd),
    ]
    for status, *words in commands:
        for flags in [], ["--json"]:
            done = motoric(*words, *flags, status=status)
            shown = done.stdout + done.stderr  # in which Python has turned any CR into LF
            assert "[2J" in shown
            assert shown.replace("\n", "").isprintable()
            assert "\nnote: forged" not in shown
            if flags and done.stdout:
                json.loads(done.stdout)


@pytest.mark.parametrize("flags", [[], ["--json"]])
def test_convert_and_seal_keep_such_names_and_show_them_as_text(motoric, save, tmp_path, flags):
    name = "\x1b[2J\x07\r\x9b\u202e\nnote: forged"
    source = save(f"source{name}", {name: np.array([1e30]), "text": name})
    (source / f"side{name}").write_text("as saved")
    (source / f"folder{name}").mkdir()
    copy = tmp_path / f"copy{name}"

    def check(*words, status=0):
        done = motoric(*words, *flags, status=status)
        shown = done.stdout + done.stderr
        assert "[2J" in shown
        assert shown.replace("\n", "").isprintable()
        assert "\nnote: forged" not in shown

    for ending in "", ".msgpack", ".safetensors":
        check("convert", source, f"{copy}{ending}")
        motoric("diff", source, f"{copy}{ending}")
    check("convert", source, copy, status=1)
    assert "cannot hold the name" in motoric.error("convert", source, tmp_path / "a.npz")
    check("convert", source, tmp_path / "a", "--select", "absent", status=1)
    check("convert", source, tmp_path / "a", "--cast", "float16", status=1)
    (copy / f"side{name}").write_text("edited")
    check("verify", copy, status=1)
    check("seal", copy)
    motoric("verify", copy)


def test_the_names_in_an_npz_are_read_as_numpy_reads_them(motoric, tmp_path):
    names = ["a\x1b", "é", "tab\t"]
    np.savez(tmp_path / "a.npz", **dict.fromkeys(names, np.ones(1)))
    assert set(motoric.json("inspect", tmp_path / "a.npz")["leaves"]) == set(names)


def test_a_side_file_whose_name_is_not_utf8_is_named(motoric, save, tmp_path):
    source = save("source", {"a": np.ones(2)})
    (source / os.fsdecode(b"caf\xe9.txt")).write_text("")
    message = motoric.error("convert", source, tmp_path / "copy")
    assert "caf\\xe9.txt" in message
    assert "rename" in message
