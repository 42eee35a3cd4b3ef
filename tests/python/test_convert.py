"""What `convert` writes is judged by the libraries that own each format."""

import json
import math
import os
import pty
import shlex
import shutil
import subprocess

import flax.serialization
import jax
import ml_dtypes
import numpy as np
import orbax.checkpoint as ocp
import pytest
import tensorstore
from conftest import ROOT

from reference import orbax_judge
from reference.brax_ppo import BraxPPO
from reference.judges import ORBAX_RELEASES, ask_orbax, python_of, tables_of
from reference.mlp_ppo import MlpPPO
from reference.model import random_inputs, random_weights, set_flags
from reference.recurrent_ppo import RecurrentPPO
from reference.residual_ppo import ResidualPPO

FIXTURES = ROOT / "tests/fixtures/checkpoints"
ENDINGS = ("", ".msgpack", ".safetensors", ".npz")


def installed(environment):
    if not python_of(environment).exists():
        pytest.skip(f"the environment '{environment}' is absent; run tools/setup.sh test")
    return environment


@pytest.fixture
def content(motoric):
    return lambda path: tables_of(motoric.json("inspect", path, "--sha256"))


@pytest.fixture
def within_256_mib(motoric):
    """Runs the command with a limit on its memory, which the system enforces."""

    def run(*arguments):
        words = shlex.join(str(word) for word in (motoric.path, *arguments))
        subprocess.run(["bash", "-c", f"ulimit -d {256 * 1024} && exec {words}"], check=True)

    return run


def write_safetensors(path, tensors, marks=()):
    """Bytes that are zero but for `marks`, in a sparse file. `tensors` gives each name's shape."""
    header, end = {}, 0
    for name, shape in tensors.items():
        begin, end = end, end + math.prod(shape)
        header[name] = {"dtype": "U8", "shape": shape, "data_offsets": [begin, end]}
    text = json.dumps(header).encode()
    with path.open("wb") as file:
        start = file.write(len(text).to_bytes(8, "little") + text)
        file.truncate(start + end)
        for number, offset in enumerate(marks):
            file.seek(start + offset)
            file.write(bytes([1 + number % 255]))
    return path


@pytest.mark.parametrize("release", ORBAX_RELEASES)
def test_orbax_restores_our_copies_and_we_read_what_it_writes(motoric, content, tmp_path, release):
    environment = installed(ORBAX_RELEASES[release])
    (saved,) = ask_orbax(environment, [("save_sample", tmp_path)])
    assert {name: content(tmp_path / name) for name in ("plain", "managed", "v1")} == saved

    requests, expected = [], []
    sources = [FIXTURES / name for name in ("dtypes", "nodes", "zarr3", "flax.msgpack")]
    for source in [*sources, tmp_path / "plain"]:
        tree, run = tmp_path / f"{source.stem}_tree", tmp_path / f"{source.stem}_run"
        motoric("convert", source, tree)
        motoric("convert", source, run, "--step", 3)
        requests += [("restore", tree), ("restore_newest", run, "default")]
        tables = content(source)
        expected += [{"without a target": tables, "with a target": tables}, tables]
    assert ask_orbax(environment, requests) == expected


def test_a_run_is_copied_with_the_items_and_metadata_of_its_newest_step(motoric, tmp_path):
    tree = {"a": jax.numpy.arange(3.0)}
    options = ocp.CheckpointManagerOptions(step_prefix="ckpt", best_fn=lambda _: 0)
    with ocp.CheckpointManager(tmp_path / "run", options=options, metadata={"by": "me"}) as manager:
        items = ocp.args.Composite(
            online=ocp.args.StandardSave(tree, custom_metadata={"x": [math.inf, "},"]}),
            ema=ocp.args.StandardSave(tree),
            mean=ocp.args.ArraySave(np.ones(2)),
            config=ocp.args.JsonSave({"lr": 0.1}),
        )
        manager.save(7, args=items, metrics={"loss": math.inf}, custom_metadata={"n": 2**62 + 1})
    motoric("convert", tmp_path / "run", tmp_path / "copy")

    with ocp.CheckpointManager(tmp_path / "copy", options=options) as manager:
        restored, metadata = manager.restore(7), manager.metadata(7)
        assert manager.metadata().custom_metadata == {"by": "me"}
        mean = manager.restore(7, args=ocp.args.Composite(mean=ocp.args.ArrayRestore()))["mean"]
    assert restored["config"] == {"lr": 0.1}
    assert restored["online"]["a"].tolist() == restored["ema"]["a"].tolist() == [0, 1, 2]
    assert mean.tolist() == [1, 1]
    assert (metadata.metrics, metadata.custom_metadata) == ({"loss": math.inf}, {"n": 2**62 + 1})
    tree_metadata = json.loads((tmp_path / "copy/ckpt_7/online/_METADATA").read_text())
    assert tree_metadata["custom_metadata"] == {"x": [math.inf, "},"]}


def test_a_manager_keeps_the_newest_steps(motoric, small, tmp_path):
    for step in (8, 9, 10):
        motoric("convert", small.path, tmp_path, "--step", step, "--keep", 2)
    with ocp.CheckpointManager(tmp_path) as manager:
        assert sorted(manager.all_steps()) == [9, 10]
        assert manager.restore(10)["config"]["experiment"]["activation"] == "elu"


def test_orbax_notices_a_flipped_bit_in_our_copy(motoric, tmp_path):
    np.savez(tmp_path / "a.npz", a=np.random.default_rng(0).normal(size=2000))
    motoric("convert", tmp_path / "a.npz", tmp_path / "copy")
    (file,) = (tmp_path / "copy/d").iterdir()
    data = bytearray(file.read_bytes())
    data[5000] ^= 1
    file.write_bytes(data)
    with pytest.raises(Exception, match=r"(?i)checksum"):
        ocp.PyTreeCheckpointer().restore(tmp_path / "copy")


def test_brax_acts_the_same_from_our_copies(motoric, examples, tmp_path):
    source = shutil.copytree(next((examples / "cartpole/policy").iterdir()), tmp_path / "source")
    # Brax cannot load two things that it saves: a flat observation's size, and a null initialiser.
    file = source / "ppo_network_config.json"
    config = json.loads(file.read_text()) | {"observation_size": 5}
    del config["network_factory_kwargs"]["mean_kernel_init_fn"]
    file.write_text(json.dumps(config))

    motoric("convert", source, tmp_path / "whole")
    motoric("convert", source, tmp_path / "lean", "--inference")
    motoric("convert", source, tmp_path / "a.safetensors")
    motoric("convert", tmp_path / "a.safetensors", tmp_path / "back")
    shutil.copytree(tmp_path / "whole", tmp_path / "staged")
    motoric("convert", FIXTURES / "nodes", tmp_path / "staged/resume")
    (tmp_path / "staged/resume/_CHECKPOINT_METADATA").unlink()
    motoric("convert", tmp_path / "staged", tmp_path / "trained")
    assert ocp.PyTreeCheckpointer().restore(tmp_path / "trained/resume")
    assert len(ocp.PyTreeCheckpointer().restore(tmp_path / "trained")) == 3
    script = """
import sys, jax, numpy
from brax.training.agents.ppo import checkpoint
for path in sys.argv[1:]:
    act = checkpoint.load_policy(path)
    print(act(numpy.linspace(-1, 1, 5, dtype="float32"), jax.random.PRNGKey(0))[0].tolist())
"""
    paths = [source, *(tmp_path / name for name in ("whole", "lean", "back", "trained"))]
    command = [python_of(installed("brax")), "-c", script, *paths]
    lines = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout.split()
    assert lines[-5:] == [lines[-1]] * 5


def test_each_file_is_read_by_its_own_library(motoric, content, small, tmp_path):
    for ending in ENDINGS[1:]:
        motoric("convert", small.path, tmp_path / f"a{ending}")
    expected = content(small.path)["leaves"]
    tree = flax.serialization.msgpack_restore((tmp_path / "a.msgpack").read_bytes())
    assert orbax_judge.summarise(tree)["leaves"] == expected
    with np.load(tmp_path / "a.npz") as arrays:
        assert orbax_judge.summarise(dict(arrays))["leaves"] == expected

    requests = [
        ("load_safetensors", tmp_path / "a.safetensors"),
        ("save_safetensors", tmp_path / "theirs.safetensors"),
    ]
    loaded, saved = ask_orbax(installed("orbax"), requests)
    assert loaded["leaves"] == expected
    assert content(tmp_path / "theirs.safetensors") == saved


def test_msgpack_is_what_flax_writes(motoric, tmp_path):
    tree = {"w": np.ones((2, 3), ml_dtypes.bfloat16), "n": [3, 2.0, True, np.float32(1), "a", None]}
    (tmp_path / "a.msgpack").write_bytes(flax.serialization.to_bytes(tree))
    motoric("convert", tmp_path / "a.msgpack", tmp_path / "orbax")
    motoric("convert", tmp_path / "orbax", tmp_path / "b.msgpack")
    assert (tmp_path / "b.msgpack").read_bytes() == (tmp_path / "a.msgpack").read_bytes()


def test_the_digests_are_as_the_manual_defines_them(motoric, tmp_path):
    stored = ROOT / "tests/fixtures/digests_v1/step/state"
    lines = (stored / "_DIGESTS").read_text().splitlines(keepends=True)
    kernel = ocp.PyTreeCheckpointer().restore(stored)["params"]["kernel"]
    tree = (
        "/6:params/6:kernel=9:jax.Array7:float320:,2,3\n/3:opt#1:0=4:None\n"
        "/3:opt#1:1=6:scalar5:int640:\n/4:name=6:string5:café\n"
    )
    inputs = {
        "tree": tree.encode(),
        "array": np.asarray(kernel).tobytes(),
        "file": (stored / "_METADATA").read_bytes(),
        "end": "".join(lines[:-1]).encode(),
    }
    script = "import sys, xxhash; [print(xxhash.xxh3_64_hexdigest(bytes.fromhex(a))) for a in sys.argv[1:]]"  # noqa: E501
    command = [python_of(installed("orbax")), "-c", script, *(b.hex() for b in inputs.values())]
    hashes = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout.split()
    first = {line.split()[0]: line.split()[1] for line in reversed(lines)}
    assert [first[kind] for kind in inputs] == hashes


SMALL = {"observation_size": 7, "action_size": 3}
WIDTHS = {"actor_widths": (8, 8), "critic_widths": (8,), "activation": "tanh"}
MODELS = (
    MlpPPO(**SMALL, **WIDTHS, optimizer="adamw", critic_obs_ind=((0, 3),)),
    ResidualPPO(**SMALL, **WIDTHS),
    RecurrentPPO(**SMALL, **WIDTHS),
    BraxPPO(policy_widths=(8,), value_widths=(8,), activation="tanh"),
)


@pytest.mark.parametrize("model", MODELS, ids=lambda model: model.family)
def test_what_is_kept_for_inference_acts_the_same_in_every_format(motoric, model, tmp_path):
    source = model.save(random_weights(model), tmp_path / "run")
    inputs, flags = random_inputs(model, "act", batch=2), set_flags(model.unsaved_settings())
    expected = motoric.run(source, inputs, *flags)["action"]
    for number, ending in enumerate(ENDINGS):
        copy = tmp_path / str(number) / f"policy{ending}"
        motoric("convert", source, copy, "--inference")
        np.testing.assert_array_equal(motoric.run(copy, inputs, *flags)["action"], expected)
        names = motoric.json("inspect", copy)["leaves"]
        assert not [name for name in names if name.startswith(("opt", "params/critic", "2/"))]
    assert "no critic" in motoric.error("bench", copy, "--entry", "value")


def test_an_item_named_alone_keeps_its_configuration(motoric, small, tmp_path):
    inputs = random_inputs(small.model, "act")
    assert "as a step" in motoric("convert", small.path / "train_state", tmp_path / "copy").stderr
    np.testing.assert_equal(motoric.run(tmp_path / "copy", inputs), motoric.run(small.path, inputs))


@pytest.mark.parametrize("ending", ["", ".safetensors", ".npz"])
def test_the_cure_for_an_edited_configuration_works_as_printed(motoric, examples, tmp_path, ending):
    copy = tmp_path / "it's here" / f"policy{ending}"
    motoric("convert", examples / "cartpole/policy", copy)
    (file,) = tmp_path.rglob("ppo_network_config.json")
    config = json.loads(file.read_text())
    config["network_factory_kwargs"]["activation"] = "mish"
    file.write_text(json.dumps(config))

    _, *cure = shlex.split(motoric.error("inspect", copy).split("`")[1])
    motoric(*cure)
    assert "mish" in motoric("inspect", copy).stdout


def test_another_policys_configuration_is_never_replaced(motoric, examples, tmp_path):
    (tmp_path / "ppo_network_config.json").write_text("{}")
    message = motoric.error("convert", examples / "cartpole/policy", tmp_path / "a.npz", "--force")
    assert "ppo_network_config.json" in message
    assert [file.read_text() for file in tmp_path.iterdir()] == ["{}"]


@pytest.mark.parametrize("dtype", ["bfloat16", "float16", "float32", "float64"])
def test_floats_are_cast_as_numpy_casts_them(motoric, content, tmp_path, dtype):
    rng = np.random.default_rng(0)
    values = rng.normal(size=70_000) * 10.0 ** rng.integers(-46, 4, 70_000)
    floats = {
        "a": values.astype(">f4"),
        "b": np.asfortranarray(np.float16([[1, -0.0], [np.inf, 3]])),
    }
    if dtype != "bfloat16":  # to which ml_dtypes rounds a float64 twice
        floats["c"] = values
    np.savez_compressed(tmp_path / "a.npz", **floats, n=np.arange(3))
    motoric("convert", tmp_path / "a.npz", tmp_path / "copy", "--cast", dtype)
    cast = {name: array.astype(array.dtype.name).astype(dtype) for name, array in floats.items()}
    assert content(tmp_path / "copy") == orbax_judge.summarise(cast | {"n": np.arange(3)})


@pytest.mark.parametrize(
    ("chunks", "options"),
    [
        ([600, 900], {"compressor": {"id": "zstd"}}),
        ([1000, 300], {"compressor": {"id": "zlib", "level": 1}, "dtype": ">f4"}),
        ([700, 500], {"compressor": None}),
        ([700, 900], {"compressor": None, "order": "F"}),
    ],
)
def test_large_chunks_are_streamed_in_order(motoric, tmp_path, chunks, options):
    array = np.arange(900_000, dtype=np.float32).reshape(1000, 900)
    ocp.PyTreeCheckpointer(use_ocdbt=False).save(tmp_path / "source", {"a": array[:1]})
    metadata = {"shape": array.shape, "chunks": chunks, "dtype": "<f4"} | options
    spec = {"driver": "zarr", "kvstore": f"file://{tmp_path}/source/a", "metadata": metadata}
    tensorstore.open(spec, create=True, delete_existing=True).result()[...] = array
    motoric("convert", tmp_path / "source", tmp_path / "a.npz")
    with np.load(tmp_path / "a.npz") as arrays:
        np.testing.assert_array_equal(arrays["a"], array)


def test_an_array_above_2_gib_round_trips_in_256_mib(motoric, within_256_mib, tmp_path):
    size = 2**31 + 2**20
    marks = [0, 2**30 - 1, 2**30, 2**31 - 1, 2**31, size - 1]
    source = write_safetensors(tmp_path / "a.safetensors", {"big": [size // 1024, 1024]}, marks)
    within_256_mib("convert", source, tmp_path / "orbax")
    within_256_mib("convert", tmp_path / "orbax", tmp_path / "a.msgpack")
    within_256_mib("convert", tmp_path / "a.msgpack", tmp_path / "back")
    (tmp_path / "a.msgpack").unlink()
    restored = ocp.PyTreeCheckpointer().restore(tmp_path / "back")["big"]
    assert restored.shape == (size // 1024, 1024)
    assert restored.ravel()[marks].tolist() == [1, 2, 3, 4, 5, 6]
    assert np.count_nonzero(restored) == len(marks)


def test_a_tree_of_100_000_leaves_round_trips(motoric, tmp_path):
    names = [f"layer_{i // 100}/w{i % 100}" for i in range(100_000)]
    source = write_safetensors(tmp_path / "a.safetensors", {n: [1] for n in names}, range(100_000))
    motoric("convert", source, tmp_path / "orbax")
    motoric("convert", tmp_path / "orbax", tmp_path / "a.npz")
    motoric("diff", source, tmp_path / "a.npz")
    # Its b-tree has two levels. Orbax would take minutes over the arrays, so its store is asked.
    store = tensorstore.KvStore.open({"driver": "ocdbt", "base": f"file://{tmp_path}/orbax/"})
    keys = {
        f"{name.replace('/', '.')}/{file}".encode() for name in names for file in (".zarray", "0")
    }
    assert set(store.result().list().result()) == keys
    assert json.loads(store.result()["layer_777.w7/.zarray"])["shape"] == [1]


def test_long_work_shows_a_bar_only_on_a_terminal(motoric, tmp_path):
    source = write_safetensors(tmp_path / "a.safetensors", {"big": [2**31]})
    ours, theirs = pty.openpty()
    subprocess.run([motoric.path, "convert", source, tmp_path / "a"], stderr=theirs, check=True)
    os.close(theirs)
    assert b"\rconverting [" in os.read(ours, 4096)
    os.close(ours)
    assert motoric("convert", source, tmp_path / "b").stderr == ""
