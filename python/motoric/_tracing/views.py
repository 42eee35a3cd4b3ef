"""Constants, and the nodes that only rearrange.

Each function gives the one plainest form of its result. Broadcasts move outward and constants are
folded, so that the many ways in which JAX spells a layer come to the same nodes.
"""

import math
from collections.abc import Hashable, Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from .nodes import Node, Shape, Size, fixed, make


def constant(values: ArrayLike) -> Node:
    with np.errstate(over="ignore"):
        array = np.asarray(values, np.float32)
    shape = array.shape
    for axis in range(array.ndim if array.size else 0):
        first = array.take([0], axis)
        if (array.view(np.uint32) == first.view(np.uint32)).all():
            array = first
    return broadcast(make("constant", (), array.shape, array.tobytes()), shape)


def full(shape: Shape, value: float) -> Node:
    return broadcast(constant(value), shape)


def unspread(x: Node) -> Node:
    """x, with size 1 along the axes over which it was broadcast."""
    return x.inputs[0] if x.op == "broadcast" else x


def number(x: Node) -> float | None:
    """The value of a constant that is the same everywhere."""
    x = unspread(x)
    return x.values.item() if x.op == "constant" and x.size == 1 else None


def broadcast(x: Node, shape: Iterable[Size]) -> Node:
    shape = tuple(shape)
    x = unspread(x)
    x = reshape(x, (1,) * (len(shape) - x.rank) + x.shape)
    return x if x.shape == shape else make("broadcast", [x], shape)


def _reshape_spread(x: Node, shape: Shape) -> Shape | None:
    """The shape of what x spreads, if no axis of `shape` joins spread axes with others."""
    runs: list[tuple[Size, bool]] = []
    for size, own in zip(x.shape, x.inputs[0].shape, strict=True):
        if size != 1:
            joins = runs and runs[-1][1] == (own == 1)
            runs.append((runs.pop()[0] * size if joins else size, own == 1))
    small = []
    left, is_spread = 1, False
    for size in shape:
        if left == 1 and runs:
            left, is_spread = runs.pop(0)
        if left % size != 0:
            return None
        left //= size
        small.append(1 if is_spread else size)
    return tuple(small)


def reshape(x: Node, shape: Iterable[Size]) -> Node:
    shape = tuple(shape)
    if x.shape == shape:
        return x
    if x.op == "reshape":
        return reshape(x.inputs[0], shape)
    if x.op == "constant":
        return constant(x.values.reshape(shape))
    if x.op == "broadcast" and (small := _reshape_spread(x, shape)) is not None:
        return broadcast(reshape(x.inputs[0], small), shape)
    return make("reshape", [x], shape)


def transpose(x: Node, order: Iterable[int]) -> Node:
    order = tuple(int(axis) for axis in order)
    shape = tuple(x.shape[axis] for axis in order)
    moved = [axis for axis in order if x.shape[axis] != 1]
    if order == tuple(range(x.rank)):
        return x
    if x.op == "transpose":
        return transpose(x.inputs[0], (x.attribute[axis] for axis in order))
    if x.op == "einsum":
        *operands, labels = x.attribute
        return make("einsum", x.inputs, shape, (*operands, tuple(labels[axis] for axis in order)))
    if moved == sorted(moved):
        return reshape(x, shape)
    if x.op == "constant":
        return constant(x.values.transpose(order))
    if x.op == "broadcast":
        return broadcast(transpose(x.inputs[0], order), shape)
    return make("transpose", [x], shape, order)


def arrange(x: Node, labels: Sequence[Hashable], groups: Sequence[Sequence[Hashable]]) -> Node:
    """Gives x an axis for each group, which joins its axes of those labels. It may lack some."""
    size = dict(zip(labels, x.shape, strict=True))
    order = [labels.index(label) for group in groups for label in group if label in size]
    shape = [math.prod(size.get(label, 1) for label in group) for group in groups]
    return reshape(transpose(x, order), shape)


def apart(labels: Iterable[Hashable]) -> list[list[Hashable]]:
    """Groups of one label each."""
    return [[label] for label in labels]


def move_axis(x: Node, source: int, target: int) -> Node:
    order = list(range(x.rank))
    order.insert(target % x.rank, order.pop(source))
    return transpose(x, order)


def with_axis(shape: Shape, axis: int, *sizes: Size) -> Shape:
    """The shape with any number of axes in the place of one."""
    return (*shape[:axis], *sizes, *shape[axis:][1:])


def cut(x: Node, axis: int, begin: Size, end: Size, stride: int = 1) -> Node:
    """x[begin:end:stride] along an axis."""
    axis %= x.rank
    if (begin, end, stride) == (0, x.shape[axis], 1):
        return x
    length = fixed(x.shape[axis])
    count = len(range(fixed(begin), fixed(end), stride))
    shape = with_axis(x.shape, axis, count)
    if count == 0:
        return constant(np.zeros([size if isinstance(size, int) else 1 for size in shape]))
    if x.op == "constant":
        return constant(x.values.take(range(begin, end, stride), axis))
    if x.op == "broadcast":
        small = x.inputs[0]
        small = small if small.shape[axis] == 1 else cut(small, axis, begin, end, stride)
        return broadcast(small, shape)
    if stride > 1 and count > 1:
        if (missing := count * stride - length) > 0:
            x, length = pad(x, axis, 0, missing, constant(0)), length + missing
        first = min(begin, length - count * stride)
        x = reshape(
            cut(x, axis, first, first + count * stride), with_axis(shape, axis, count, stride)
        )
        return reshape(cut(x, axis + 1, begin - first, begin - first + 1), shape)
    end = begin + count
    if x.op == "slice" and x.attribute[0] == axis:
        return cut(x.inputs[0], axis, x.attribute[1] + begin, x.attribute[1] + end)
    if x.op == "concatenate" and x.attribute == axis:
        parts = []
        for part in x.inputs:
            if begin < part.shape[axis] and end > 0:
                parts.append(cut(part, axis, max(begin, 0), min(end, part.shape[axis])))
            begin, end = begin - part.shape[axis], end - part.shape[axis]
        return concatenate(parts, axis)
    return make("slice", [x], shape, (axis, begin, end))


def element(x: Node, axis: int, index: int) -> Node:
    return reshape(cut(x, axis, index, index + 1), with_axis(x.shape, axis))


def concatenate(parts: Sequence[Node], axis: int) -> Node:
    axis %= parts[0].rank
    parts = [part for part in parts if part.shape[axis] != 0]
    if len(parts) == 1:
        return parts[0]
    shape = with_axis(parts[0].shape, axis, sum(fixed(part.shape[axis]) for part in parts))
    small = [unspread(part) for part in parts]
    if not all(part.op == "constant" for part in small):
        return make("concatenate", parts, shape, axis)
    common = np.broadcast_shapes(*(with_axis(part.shape, axis, 1) for part in small))
    arrays = [
        np.broadcast_to(own.values, with_axis(common, axis, part.shape[axis]))
        for own, part in zip(small, parts, strict=True)
    ]
    return broadcast(constant(np.concatenate(arrays, axis)), shape)


def stack(parts: Sequence[Node], axis: int = 0) -> Node:
    shape = (*parts[0].shape[:axis], 1, *parts[0].shape[axis:])
    return concatenate([reshape(part, shape) for part in parts], axis)


def pad(x: Node, axis: int, before: int, after: int, fill: Node, between: int = 0) -> Node:
    """As `lax.pad` along one axis: a negative amount removes elements."""

    def filling(like: Node, along: int, count: int) -> Node:
        return broadcast(fill, with_axis(like.shape, along, max(count, 0)))

    if between > 0:
        length = fixed(x.shape[axis])
        column = reshape(x, with_axis(x.shape, axis, length, 1))
        spaced = concatenate([column, filling(column, axis + 1, between)], axis + 1)
        x, after = (
            reshape(spaced, with_axis(x.shape, axis, length * (between + 1))),
            after - between,
        )
    x = concatenate([filling(x, axis, before), x, filling(x, axis, after)], axis)
    return cut(x, axis, max(-before, 0), x.shape[axis] + min(after, 0))


def take(x: Node, indices: Node, axis: int) -> Node:
    """Picks along an axis, by indices [n], or by [the axes before it..., n]."""
    fixed(x.shape[axis])
    shape = with_axis(x.shape, axis, indices.shape[-1])
    if all(size == 1 for size in unspread(indices).shape[:-1]):
        indices = broadcast(
            reshape(unspread(indices), unspread(indices).shape[-1:]), indices.shape[-1:]
        )
    if indices.op == "constant" and indices.rank == 1 and np.isfinite(indices.values).all():
        picked = indices.values.astype(int)
        if x.op == "constant":
            return constant(x.values.take(picked, axis))
        if (np.diff(picked) == 1).all():
            return cut(x, axis, int(picked[0]), int(picked[-1]) + 1)
    return make("take", [x, indices], shape, axis)
