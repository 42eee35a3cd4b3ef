"""Checkpoints as nested dicts and lists, with no JAX or Orbax."""

import contextlib
import dataclasses
import importlib
import os
import pathlib
import sys
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._core import Error
from ._notes import log

Path = tuple[int | str, ...]  # A number is a place in a sequence.

MOST_DEPTH = 200
EMPTY: dict[str, Any] = {"none": type(None), "dict": dict, "list": list, "tuple": tuple}


def key_of(entry: Any) -> int | str:
    """One step of a path of JAX's."""
    if hasattr(entry, "idx"):
        return int(entry.idx)
    return str(entry.name if hasattr(entry, "name") else entry.key)


def _children(node: Any) -> list[tuple[int | str, Any]] | None:
    jax = sys.modules.get("jax")  # Its registry knows Flax's and Optax's classes.
    if jax and type(node) not in EMPTY.values() and not jax.tree_util.all_leaves([node]):
        below = jax.tree.leaves_with_path(node, is_leaf=lambda x: x is not node)
        return [(key_of(path[0]), child) for path, child in below]
    if isinstance(node, Mapping):
        return [(str(key), child) for key, child in node.items()]
    if isinstance(node, tuple) and hasattr(node, "_fields"):
        return list(zip(node._fields, node, strict=True))
    if isinstance(node, list | tuple):
        return list(enumerate(node))
    if dataclasses.is_dataclass(node):
        return [(field.name, getattr(node, field.name)) for field in dataclasses.fields(node)]
    return None


def flatten(tree: Any, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    """The leaves, among which are the containers that hold nothing."""
    if len(path) > MOST_DEPTH:
        raise Error(f"the tree is more than {MOST_DEPTH} deep; it may hold itself")
    children = _children(tree)
    if children is None:
        yield path, tree
    elif not children:
        yield (
            path,
            {} if isinstance(tree, Mapping) else tree if type(tree) in (list, tuple) else None,
        )
    for key, child in children or ():
        yield from flatten(child, (*path, key))


def as_array(leaf: Any) -> NDArray[Any] | None:
    """None for text, or a container that holds nothing. A random key gives its numbers."""
    if isinstance(leaf, str) or type(leaf) in EMPTY.values():
        return None
    if (jax := sys.modules.get("jax")) and isinstance(leaf, jax.Array):
        leaf = (
            jax.random.key_data(leaf)
            if jax.numpy.issubdtype(leaf.dtype, jax.dtypes.prng_key)
            else leaf
        )
    array = np.asarray(leaf)
    return array.astype(array.dtype.newbyteorder("<")) if array.dtype.byteorder == ">" else array


def _encode_leaf(path: Path, leaf: Any) -> tuple[Path, str, str, Sequence[int], NDArray[np.uint8]]:
    if (array := as_array(leaf)) is None:
        kind = next((name for name, empty in EMPTY.items() if type(leaf) is empty), "str")
        return path, kind, leaf if kind == "str" else "", (), np.empty(0, np.uint8)
    if array.dtype.kind in "OSUmM":
        name = "/".join(map(str, path))
        raise Error(f"{name} is a {type(leaf).__name__}, which no checkpoint holds; give an array")
    is_numpy = isinstance(leaf, np.ndarray | np.generic)
    kind = "numpy" if is_numpy else "scalar" if isinstance(leaf, int | float) else "jax"
    return path, kind, array.dtype.name, array.shape, np.ravel(array).view(np.uint8)


def write(
    path: str | os.PathLike[str], tree: Any, texts: Mapping[str, str], overwrite: bool
) -> None:
    if not _children(tree):
        raise Error(f"{path}: the tree must be a dict or a list that holds something")
    _core.write_tree(path, [_encode_leaf(*leaf) for leaf in flatten(tree)], texts, overwrite)


def save(path: str | os.PathLike[str], tree: Any, *, overwrite: bool = False) -> None:
    """Writes a checkpoint that Orbax restores. It appears whole or not at all.

    The tree is any nesting of dicts, lists, tuples and JAX's pytrees, with arrays, numbers, text
    and None in it. A path that ends in .msgpack, .safetensors or .npz gives such a file. A traced
    policy that is overwritten keeps its graph.
    """
    graph = pathlib.Path(path, _core.graph_file_name)
    write(path, tree, {graph.name: graph.read_text()} if graph.is_file() else {}, overwrite)


def _decode_array(name: str, dtype: str, data: NDArray[np.uint8]) -> NDArray[Any]:
    with contextlib.suppress(TypeError):
        return data.view(np.dtype(dtype))
    with contextlib.suppress(ImportError):
        importlib.import_module("ml_dtypes")  # which teaches NumPy their names
        return data.view(np.dtype(dtype))
    if dtype != "bfloat16":
        raise Error(f"{name} is {dtype}, which NumPy lacks; install ml_dtypes")
    return (data.view(np.uint16).astype(np.uint32) << 16).view(np.float32)


def _with_lists(node: Any) -> Any:
    if not isinstance(node, dict):
        return node
    if node and node.keys() == set(range(len(node))):
        return [_with_lists(node[index]) for index in range(len(node))]
    return {key: _with_lists(child) for key, child in node.items()}


def load(path: str | os.PathLike[str]) -> Any:
    """Reads a checkpoint as dicts, lists and NumPy arrays. Of a run it takes the newest step.

    Without the package ml_dtypes, bfloat16 is widened to float32.
    """
    root: dict[int | str, Any] = {}
    widened = 0
    for keys, kind, text, shape, data in _core.read_tree(path):
        leaf: Any = text if kind == "str" else EMPTY[kind]() if kind in EMPTY else None
        if data is not None:
            leaf = _decode_array("/".join(map(str, keys)), text, data).reshape(shape)
            widened += leaf.dtype.name != text
        node, (*above, last) = root, ("", *keys)
        for key in above:
            node = node.setdefault(key, {})
        node[last] = leaf.item() if kind == "scalar" else leaf
    if widened:
        log.warning("%s: bfloat16 is widened to float32; install ml_dtypes to keep it", path)
    return _with_lists(root.get("", {}))
