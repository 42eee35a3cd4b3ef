"""Compares what a run saved with the metadata of an original checkpoint."""

import json
import pathlib
from typing import Any

import orbax.checkpoint as ocp
from flax.traverse_util import flatten_dict


def restore_as(metadata: pathlib.Path, run: pathlib.Path) -> Any:
    """The newest step, as Orbax restores it. Its tree must be exactly that of `metadata`."""
    with ocp.CheckpointManager(run) as manager:
        step = manager.latest_step()
        tree = manager.restore(step, args=ocp.args.StandardRestore())
    ours, real = (
        json.loads(file.read_bytes())["tree_metadata"]
        for file in (run / f"{step}/default/_METADATA", metadata)
    )
    assert list(ours.items()) == list(real.items()), "the tree is not the original's"
    shapes = {
        str(path): None if leaf is None else list(leaf.shape)
        for path, leaf in flatten_dict(tree).items()
    }
    assert shapes == {
        path: node["value_metadata"].get("write_shape") for path, node in real.items()
    }
    return tree
