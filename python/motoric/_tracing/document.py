"""Writes a graph as the nodes of a graph file, which docs/python.md describes."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import views
from .arithmetic import OPERATIONS
from .nodes import (
    BatchError,
    Node,
    Shape,
    Size,
    UnsupportedError,
    in_order,
    is_fixed,
    make,
    rewrite,
)

ATTRIBUTES = {
    "input": "name",
    "weight": "index",
    "transpose": "order",
    "concatenate": "axis",
    "take": "axis",
    "top_k": "k",
    "layer_norm": "epsilon",
    "attention": "causal",
    "convolve": "slides",
    "max_pool": "slides",
    "result": "index",
}


def encode_values(array: ArrayLike) -> list[float | str]:
    """In the fewest digits that give the same float32."""
    words = {math.inf: "Infinity", -math.inf: "-Infinity"}
    return [
        float(str(x)) if np.isfinite(x) else words.get(float(x), "NaN")
        for x in np.asarray(array, np.float32).ravel()
    ]


def encode_shape(shape: Shape, batch: Size) -> list[int | str]:
    free = [size for size in shape if not is_fixed(size)]
    if len(free) > 1 or any(not is_fixed(n // batch) or n % batch != 0 for n in free):
        raise BatchError("it works across the rows of the batch")
    return [n if is_fixed(n) else "batch" if n == batch else f"{n // batch}*batch" for n in shape]


def _reduce_last_axes(op: str, x: Node, axes: Sequence[int]) -> Node:
    """The engine reduces the last axis. The outermost go first, where whole rows add at once."""
    while axes:
        first = last = axes[0]
        while last + 1 in axes:
            last += 1
        labels = range(x.rank)
        kept = tuple(1 if first <= axis <= last else n for axis, n in enumerate(x.shape))
        after = [labels[last + 1 :]] if last + 1 < x.rank else []
        x = views.arrange(x, labels, [labels[:first], labels[first : last + 1], *after])
        rows = views.move_axis(x, 1, -1)
        x, axes = views.reshape(make(op, [rows], rows.shape[:-1]), kept), axes[last - first + 1 :]
    return x


def _as_engine_has_it(node: Node, inputs: list[Node]) -> Node:
    if node.op in ("sum", "max"):
        return _reduce_last_axes(node.op, inputs[0], node.attribute)
    if node.op == "reshape":
        return views.reshape(inputs[0], node.shape)
    if node.op in OPERATIONS:
        # A bias is known by having one axis.
        widest = max(inputs, key=lambda x: (x.shape == node.shape, not x.is_static))
        inputs = [
            x if x is widest or (x.shape == node.shape and not x.is_static) else _trim(x)
            for x in inputs
        ]
    return make(node.op, inputs, node.shape, node.attribute)


def _trim(x: Node) -> Node:
    ones = next((axis for axis, size in enumerate(x.shape) if size != 1), x.rank)
    return views.reshape(x, x.shape[ones:])


def _describe(node: Node, numbers: dict[Node, int], batch: Size) -> dict[str, Any]:
    if node.op in ("rows", "row_count"):
        raise BatchError("it uses the size of the batch, or the numbers of its rows")
    if 0 in node.shape:
        raise UnsupportedError("an array with no elements cannot be computed with; leave it out")
    shape, inputs = encode_shape(node.shape, batch), [numbers[x] for x in node.inputs]
    entry: dict[str, Any] = {"op": node.op, "inputs": inputs} if inputs else {"op": node.op}
    if node.op in ("reshape", "broadcast", "parameter", "constant"):
        entry["shape"] = shape
    if node.op in ATTRIBUTES:
        entry[ATTRIBUTES[node.op]] = node.attribute
    elif node.op == "constant":
        entry["values"] = encode_values(node.values)
    elif node.op == "slice":
        entry["axis"], entry["begin"], entry["end"] = node.attribute
    elif node.op == "scan":
        entry["carries"], entry["sequences"], entry["backwards"] = node.attribute
    return entry


def encode_nodes(results: Sequence[Node], batch: Size) -> tuple[list[dict[str, Any]], list[int]]:
    """The nodes, and the numbers of the results among them."""
    results = rewrite(results, _as_engine_has_it)
    numbers = {node: index for index, node in enumerate(in_order(results))}
    return [_describe(node, numbers, batch) for node in numbers], [numbers[x] for x in results]
