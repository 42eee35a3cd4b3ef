"""The Python package, as the build leaves it in build/python."""

import concurrent.futures
import os
import re
import subprocess
import sys
import threading

import jax
import ml_dtypes
import numpy as np
import optax
import orbax.checkpoint as ocp
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from judge import assert_agrees, saved
from traced import assert_close

import motoric
from reference.model import random_inputs
from reference.recurrent_ppo import RecurrentPPO

SMALL_GRU = RecurrentPPO(
    observation_size=7,
    action_size=3,
    embedding_size=9,
    hidden_size=8,
    actor_widths=(6,),
    critic_widths=(5,),
)
OBS = np.linspace(-1, 1, 21, dtype=np.float32).reshape(3, 7)


@pytest.fixture(scope="module")
def policy(small):
    return motoric.open(small.path)


@pytest.fixture(scope="module")
def recurrent(tmp_path_factory):
    return saved(SMALL_GRU, tmp_path_factory.mktemp("gru"))


def test_each_entry_equals_flax(recurrent):
    policy = motoric.open(recurrent.path, threads=2, **recurrent.model.unsaved_settings())
    assert policy.family == "recurrent_ppo"
    assert policy.entries["act"].inputs["obs"] == motoric.Port(("batch", 7), "float32", "data")
    for entry in recurrent.model.entries:
        inputs = random_inputs(recurrent.model, entry, batch=3, time=2)
        assert_agrees(
            policy.run(entry, **inputs), recurrent.model, entry, recurrent.weights, inputs
        )


def test_any_array_that_numpy_accepts_is_taken(policy):
    whole = np.round(4 * OBS)
    expected = policy.run(obs=whole)
    spaced = np.repeat(whole, 2, 1)[:, ::2]
    unaligned = np.frombuffer(b" " + whole.tobytes(), np.float32, offset=1).reshape(3, 7)
    types = (np.float64, np.float16, np.int8, ">f4", object, ml_dtypes.bfloat16)
    forms = (whole.tolist(), np.asfortranarray(whole), spaced, unaligned, jax.numpy.asarray(whole))
    for form in (*forms, memoryview(whole), *(whole.astype(dtype) for dtype in types)):
        assert_close(policy.run("act", obs=form), expected, 0)


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({"obs": OBS[0]}, "add the batch axis"),
        ({"obs": OBS[:, :6]}, r"must be \[batch, 7\]"),
        ({"observation": OBS}, "needs the input 'obs' .* the call has only observation"),
        ({"obs": OBS, "noize": OBS}, "did you mean 'noise'"),
        ({"obs": OBS * np.nan}, r"holds NaN at \[0, 0\]"),
        ({"obs": OBS * np.float64(1e300)}, "infinity"),
        ({"obs": OBS * 1j}, "real numbers, but it is complex64"),
        ({"obs": [[1, 2], [3]]}, "real numbers"),
        ({"obs": "text"}, "real numbers"),
        ({"entry": "vaule", "obs": OBS}, "did you mean 'value'"),
    ],
)
def test_a_wrong_call_has_the_engines_message(policy, inputs, message):
    with pytest.raises(motoric.Error, match=message):
        policy.run(**inputs)


def test_settings_notes_and_errors_of_opening(small, tmp_path, caplog):
    other = motoric.open(small.path, activation="tanh").run(obs=OBS)["action"]
    assert np.abs(other - motoric.open(small.path).run(obs=OBS)["action"]).max() > 0.01
    with pytest.raises(motoric.Error, match="did you mean 'activation'"):
        motoric.open(small.path, activaton="tanh")
    with pytest.raises(motoric.Error, match="is expected"):
        motoric.open(small.path, expect="0" * 64)
    with pytest.raises(motoric.Error, match=r"\\xff"):
        motoric.open(os.fsdecode(bytes(tmp_path) + b"/\xff"))
    motoric.save(tmp_path / "bare", motoric.load(small.path))
    bare = motoric.open(tmp_path / "bare")
    bare.run("value", obs=OBS)
    assert len(re.findall("activation", caplog.text)) == caplog.messages[0].count("activation") > 0


def test_a_runner_carries_the_state_and_resets_rows(recurrent):
    policy = motoric.open(recurrent.path, **recurrent.model.unsaved_settings())
    runner, first = policy.runner(), policy.run(obs=OBS)
    assert_close(runner.step(obs=OBS), first, 0)
    noisy = runner.step(obs=OBS, noise=OBS[:, :3])
    assert_close(noisy, policy.run(obs=OBS, noise=OBS[:, :3], hidden=first["next_hidden"]), 0)
    runner.reset(1)
    noisy["next_hidden"][1] = 0
    assert_close(runner.step(obs=OBS), policy.run(obs=OBS, hidden=noisy["next_hidden"]), 0)
    with pytest.raises(motoric.Error, match="call reset"):
        runner.step(obs=OBS[:1])
    runner.reset()
    assert_close(runner.step(obs=OBS[:1]), policy.run(obs=OBS[:1]), 0)


def test_a_runner_that_samples_follows_its_seed(policy):
    first, again, other = (
        policy.runner(sample=True, seed=n).step(obs=OBS)["action"] for n in (1, 1, 2)
    )
    assert (first == again).all()
    assert (first != other).all()


def test_threads_share_a_policy(small):
    policy = motoric.open(small.path)
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda i: policy.run("value", obs=OBS * i), range(200)))
    for i, result in enumerate(results):
        assert_close(result, policy.run("value", obs=OBS * i), 0)


def test_a_call_lets_other_threads_run(policy):
    is_calling, seen, many = threading.Event(), [], np.zeros((200_000, 7), np.float32)
    state = ["before"]
    watcher = threading.Thread(target=lambda: is_calling.wait() and seen.append(state[0]))
    watcher.start()
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)  # So only a call that releases the lock lets the watcher in.
    try:
        is_calling.set()
        state[0] = "during"
        for _ in range(100):
            if not seen:
                policy.run(obs=many)
        state[0] = "after"
    finally:
        sys.setswitchinterval(interval)
    watcher.join()
    assert seen == ["during"]


DTYPES = st.sampled_from(
    [bool, np.int8, np.uint32, np.int64, np.float16, np.float32, np.float64, np.complex64]
)
LEAVES = arrays(DTYPES, array_shapes(min_dims=0, max_side=3)) | st.sampled_from(
    [None, 3, 0.5, "täxt", {}, []]
)
KEYS = st.sampled_from(["a", "b", "kernel", "Dense_0", "ü", "0"])
TREES = st.recursive(
    LEAVES,
    lambda x: (
        st.lists(x, min_size=1, max_size=3) | st.dictionaries(KEYS, x, min_size=1, max_size=3)
    ),
    max_leaves=8,
)


def assert_same_tree(found, expected):
    assert jax.tree.structure(found) == jax.tree.structure(expected)
    for x, y in zip(jax.tree.leaves(found), jax.tree.leaves(expected), strict=True):
        np.testing.assert_array_equal(x, y, strict=True)


@given(tree=TREES)
def test_a_saved_tree_loads_as_it_was(tmp_path_factory, tree):
    path = tmp_path_factory.getbasetemp() / "any_tree"
    motoric.save(path, {"tree": tree, "w": OBS}, overwrite=True)
    assert_same_tree(motoric.load(path), {"tree": tree, "w": OBS})


def test_orbax_and_motoric_read_each_other(tmp_path):
    params = {
        "w": jax.numpy.asarray(OBS, ml_dtypes.bfloat16),
        "turned": OBS.T,
        "big": OBS.astype(">f8"),
    }
    tree = {"params": params, "opt_state": optax.adam(1).init({"w": OBS}), "step": 3}
    motoric.save(tmp_path / "ours", tree)
    params["big"] = OBS.astype("<f8")
    checkpointer = ocp.StandardCheckpointer()
    assert_same_tree(checkpointer.restore(tmp_path / "ours", tree), tree)
    checkpointer.save(tmp_path / "theirs", tree)
    checkpointer.wait_until_finished()
    assert_same_tree(motoric.load(tmp_path / "theirs"), motoric.load(tmp_path / "ours"))


@pytest.mark.parametrize("name", ["a.npz", "a.safetensors", "a.msgpack"])
def test_an_ending_picks_a_file(tmp_path, name):
    motoric.save(tmp_path / name, {"layer": {"w": OBS}})
    assert (tmp_path / name).is_file()
    assert_same_tree(motoric.load(tmp_path / name), {"layer": {"w": OBS}})


def test_a_save_that_is_refused_loses_nothing(tmp_path):
    motoric.save(tmp_path / "a", {"w": OBS})
    endless = []
    endless.append(endless)
    for tree, message in (
        ({"w": 2 * OBS}, "exists"),
        ({"f": len}, "f is a builtin"),
        (OBS, "dict or a list"),
        (endless, "hold itself"),
    ):
        with pytest.raises(motoric.Error, match=message):
            motoric.save(tmp_path / "a", tree, overwrite=message != "exists")
    assert_same_tree(motoric.load(tmp_path / "a"), {"w": OBS})


def test_it_needs_numpy_alone(examples, tmp_path):
    motoric.save(tmp_path / "narrow", {"w": np.array([1.5, -3], ml_dtypes.bfloat16)})
    script = f"""
import sys
sys.modules.update(jax=None, ml_dtypes=None, orbax=None)
import motoric
assert motoric.load("{tmp_path}/narrow")["w"].tolist() == [1.5, -3]
motoric.save("{tmp_path}/copy", motoric.load("{examples}/cartpole/policy"))
assert "mujoco" not in open("/proc/self/maps").read()
motoric.trace(None, None)
"""
    environment = os.environ | {"PYTHONPATH": str(examples.parent / "build/python")}
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, env=environment
    )
    assert done.stderr.endswith("tracing needs JAX; install it with `pip install jax`\n"), (
        done.stderr
    )
