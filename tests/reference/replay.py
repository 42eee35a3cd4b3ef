"""Trains on recorded data with tests/train/replay.cc, and reads the checkpoints that it writes."""

import dataclasses
import json
import pathlib
import subprocess
import tempfile
from collections.abc import Mapping
from typing import Any

import numpy as np
import numpy.typing as npt

Arrays = dict[str, npt.NDArray[Any]]


@dataclasses.dataclass(frozen=True)
class Replayed:
    results: Arrays
    out: pathlib.Path

    @property
    def step(self) -> pathlib.Path:
        (step,) = (path for path in self.out.iterdir() if path.is_dir())
        return step


def load(file: pathlib.Path) -> Arrays:
    with np.load(file) as arrays:
        return dict(arrays)


def under(prefix: str, arrays: Arrays) -> Arrays:
    return {name.removeprefix(prefix): x for name, x in arrays.items() if name.startswith(prefix)}


def replay(
    motoric: pathlib.Path,
    checkpoint: pathlib.Path,
    recording: Mapping[str, Any],
    out: pathlib.Path,
    keys: Mapping[str, object],
) -> Replayed:
    """`out` is a new folder, and `keys` are a recipe's."""
    out.mkdir()
    floats: dict[str, Any] = {name: np.asarray(x, np.float32) for name, x in recording.items()}
    np.savez(out / "in.npz", **floats)
    words = [f"{key}={json.dumps(value)}" for key, value in keys.items()]
    program = motoric.with_name("train_replay")
    subprocess.run([program, checkpoint, out / "in.npz", out, *words], check=True, timeout=600)
    return Replayed(load(out / "results.npz"), out)


def replay_pi05(
    motoric: pathlib.Path,
    checkpoint: pathlib.Path,
    recipe: Mapping[str, object],
    batches: Mapping[str, Any],
) -> Arrays:
    """With tests/train/pi05_replay.cc."""
    floats: dict[str, Any] = {name: np.asarray(x, np.float32) for name, x in batches.items()}
    with tempfile.TemporaryDirectory() as scratch:
        files = [pathlib.Path(scratch) / name for name in ("recipe.yaml", "in.npz", "out.npz")]
        files[0].write_text(json.dumps(recipe))
        np.savez(files[1], **floats)
        program = motoric.with_name("pi05_replay")
        subprocess.run([program, checkpoint, *files], check=True, timeout=600)
        return load(files[2])


def leaves_of(motoric: pathlib.Path, tree: pathlib.Path) -> Arrays:
    with tempfile.TemporaryDirectory() as folder:
        file = pathlib.Path(folder) / "tree.npz"
        subprocess.run([motoric, "convert", tree, file], check=True, capture_output=True)
        return load(file)


def structure_of(tree: pathlib.Path) -> dict[str, Any]:
    """Each node's keys with their types, and its value's type; empty nodes are among them."""
    nodes = json.loads((tree / "_METADATA").read_bytes())["tree_metadata"]
    return {
        path: (node["key_metadata"], node["value_metadata"]["value_type"])
        for path, node in nodes.items()
    }


def assert_close(found: Arrays, expected: Arrays, atol: float, rtol: float) -> None:
    """For each of the expected arrays, of which there must be some."""
    assert expected
    for name, want in expected.items():
        assert found[name].shape == want.shape, name
        np.testing.assert_allclose(found[name], want, rtol, atol, equal_nan=False, err_msg=name)
