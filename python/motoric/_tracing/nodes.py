"""The graph that a trace builds. Its nodes are shared: equal ones are the same object."""

from __future__ import annotations

import dataclasses
import functools
import itertools
import math
import weakref
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

# An int, or JAX's symbol for a multiple of the batch.
Size: TypeAlias = Any
Shape: TypeAlias = tuple[Size, ...]

# All values are float32, in which whole numbers are exact below this.
EXACT = 2**24


class UnsupportedError(Exception):
    """Says what cannot be put in a graph. The interpreter adds where it is."""


class BatchError(UnsupportedError):
    """What would need the size of the batch, or would mix its rows."""


def is_fixed(*sizes: Size) -> bool:
    return all(isinstance(size, int) for size in sizes)


def fixed(size: Size) -> int:
    if not isinstance(size, int):
        raise BatchError("it works across the rows of the batch")
    return size


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Node:
    op: str
    inputs: tuple[Node, ...]
    shape: Shape
    attribute: Any
    serial: int  # above those of its inputs
    is_static: bool  # it depends on weights and constants alone

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> Size:
        return math.prod(self.shape)

    @functools.cached_property
    def values(self) -> NDArray[np.float32]:
        """Of a constant."""
        return np.frombuffer(self.attribute, np.float32).reshape(self.shape)


_nodes = weakref.WeakValueDictionary[tuple[Any, ...], Node]()
_serials = itertools.count()


def make(op: str, inputs: Sequence[Node], shape: Iterable[Size], attribute: Any = None) -> Node:
    shape = tuple(int(size) if isinstance(size, np.integer) else size for size in shape)
    key = (op, tuple(x.serial for x in inputs), shape, attribute)
    if (node := _nodes.get(key)) is None:
        is_static = op not in ("input", "parameter") and all(x.is_static for x in inputs)
        node = _nodes[key] = Node(op, tuple(inputs), shape, attribute, next(_serials), is_static)
    return node


def parameter(shape: Shape) -> Node:
    """A new argument of a loop's body."""
    return make("parameter", (), shape, next(_serials))


def in_order(results: Iterable[Node]) -> list[Node]:
    """All that the results depend on, each after its inputs."""
    seen, pending = set[Node](), list(results)
    while pending:
        if (node := pending.pop()) not in seen:
            seen.add(node)
            pending += node.inputs
    return sorted(seen, key=lambda node: node.serial)


def rewrite(results: Sequence[Node], rule: Callable[[Node, list[Node]], Node]) -> list[Node]:
    """Builds the graph again. `rule` takes each node, and what its inputs have become."""
    new: dict[Node, Node] = {}
    for node in in_order(results):
        new[node] = rule(node, [new[x] for x in node.inputs])
    return [new[node] for node in results]
