"""Rules for the primitives that pick and place elements by index."""

import dataclasses
import functools
from collections.abc import Hashable, Sequence

import jax
import numpy as np

from . import arithmetic, views
from .arithmetic import add, arange, both, clip, is_within, multiply, negate, subtract, where
from .nodes import Node, Shape, UnsupportedError, fixed, make
from .products import einsum
from .rules import RULES, Call, checked, multiply_along, rule
from .views import apart, arrange, broadcast, reshape, take, with_axis

Mode = jax.lax.GatherScatterMode


def _top_k(x: Node, k: int) -> Node:
    fixed(x.shape[-1])
    return make("top_k", [x], with_axis(x.shape, -1, k), k)


@rule("top_k")
def _greatest_few(call: Call, x: Node) -> list[Node]:
    axis = call.params.get("axis", -1)
    x = views.move_axis(x, axis, -1)
    indices = _top_k(x, fixed(call["k"]))
    return [views.move_axis(y, -1, axis) for y in (take(x, indices, x.rank - 1), indices)]


@rule("argmax")
def _argmax(call: Call, x: Node) -> Node:
    return reshape(_top_k(views.move_axis(x, call["axes"][0], -1), 1), call.shape)


RULES["argmin"] = lambda call, x: _argmax(call, negate(x))


@rule("sort")
def _sort(call: Call, *operands: Node) -> list[Node]:
    if call["num_keys"] != 1:
        raise UnsupportedError("it sorts by more than one key")
    rows = [views.move_axis(x, call["dimension"], -1) for x in operands]
    finite = arithmetic.minimum(rows[0], float(np.finfo(np.float32).max))
    keys = where(arithmetic.apply("is_nan", rows[0]), np.inf, finite)  # NaN goes last
    order = _top_k(negate(keys), rows[0].shape[-1])
    return [views.move_axis(take(x, order, x.rank - 1), -1, call["dimension"]) for x in rows]


@rule("dynamic_slice")
def _dynamic_slice(call: Call, x: Node, *starts: Node) -> Node:
    for axis, (start, size) in enumerate(zip(starts, call["slice_sizes"], strict=True)):
        if size != x.shape[axis]:
            x = take(x, add(clip(start, 0, fixed(x.shape[axis]) - size), arange(size)), axis)
    return x


@rule("dynamic_update_slice")
def _dynamic_update(_: Call, x: Node, update: Node, *starts: Node) -> Node:
    is_inside = views.constant(1)
    for axis, (start, size) in enumerate(zip(starts, update.shape, strict=True)):
        if size != x.shape[axis]:
            place = subtract(arange(x.shape[axis]), clip(start, 0, x.shape[axis] - size))
            update = take(update, clip(place, 0, size - 1), axis)
            along = arrange(is_within(place, 0, size - 1), [axis], apart(range(x.rank)))
            is_inside = both(is_inside, along)
    return where(is_inside, update, x)


@dataclasses.dataclass
class Places:
    """Where a gather reads an operand, or a scatter writes it.

    A number labels an axis of the operand, and of the picked array where a window runs along it.
    A string labels an axis of the indices.
    """

    operand_labels: list[Hashable]
    picked_labels: list[Hashable]
    shared: list[Hashable]  # axes of both, along which each position has indices of its own
    indexed: list[Hashable]  # the operand's, which `positions` counts through
    listed: list[Hashable]  # the picked array's, along which `positions` runs
    whole: list[Hashable]  # axes of both that no index touches
    positions: Node  # [shared..., listed]
    is_valid: Node  # likewise


def _counts_rows(index: Node, length: object) -> int | None:
    """The axis along which the indices are `arange(batch)`, if they are."""
    spread = views.unspread(index)
    source = spread.inputs[0] if spread.op == "reshape" else spread
    return spread.shape.index(length) if source.op == "rows" and source.size == length else None


def _find_places(
    shape: Shape,
    indices: Node,
    *,
    index_axes: Sequence[int],
    paired_axes: dict[int, int],
    windows: dict[int, int],
    window_places: Sequence[int],
    mode: Mode,
) -> Places:
    """`windows` has the size of the window along each axis of the operand that has one."""
    index_labels: list[Hashable] = [str(axis) for axis in range(indices.rank - 1)]
    starts = {axis: views.element(indices, -1, i) for i, axis in enumerate(index_axes)}
    for axis, start in list(starts.items()):
        if (own := _counts_rows(start, shape[axis])) is not None and axis not in windows:
            paired_axes = {**paired_axes, axis: own}
            del starts[axis]
    for axis, length in enumerate(shape):
        if axis not in paired_axes and axis not in starts and windows.get(axis) != length:
            starts[axis] = views.full(indices.shape[:-1], 0)

    picked_labels = list(index_labels)
    for place, axis in zip(window_places, windows, strict=True):
        picked_labels.insert(place, axis)
    shared: list[Hashable] = [str(own) for own in paired_axes.values()]
    sliding = [axis for axis in starts if axis in windows]
    listed = [*(label for label in index_labels if label not in shared), *sliding]

    axes = apart([*shared, *listed])
    positions = arrange(views.full(indices.shape[:-1], 0), index_labels, axes)
    is_valid = views.constant(1)
    for axis, start in starts.items():
        size = fixed(windows.get(axis, 1))
        start, last = arrange(start, index_labels, axes), fixed(shape[axis]) - size
        if mode == Mode.FILL_OR_DROP:
            is_valid = both(is_valid, is_within(start, 0, last))
        offsets = arrange(arange(size), [axis], axes) if axis in windows else 0
        positions = add(multiply(positions, shape[axis]), add(clip(start, 0, last), offsets))
    is_valid = broadcast(is_valid, positions.shape)
    return Places(
        [str(paired_axes[axis]) if axis in paired_axes else axis for axis in range(len(shape))],
        picked_labels,
        shared,
        list(starts),
        listed,
        [axis for axis in windows if axis not in starts],
        *(arrange(x, [*shared, *listed], [*apart(shared), listed]) for x in (positions, is_valid)),
    )


def _window_axes(rank: int, *others: Sequence[int]) -> list[int]:
    return [axis for axis in range(rank) if all(axis not in axes for axes in others)]


def _separate(x: Node, labels: list[Hashable], wanted: list[Hashable], shape: Shape) -> Node:
    """Undoes an `arrange` that joined these labels."""
    return arrange(
        reshape(x, (shape[wanted.index(label)] for label in labels)), labels, apart(wanted)
    )


@rule("gather")
def _gather(call: Call, x: Node, indices: Node) -> Node:
    numbers = call["dimension_numbers"]
    axes = _window_axes(x.rank, numbers.collapsed_slice_dims, numbers.operand_batching_dims)
    at = _find_places(
        x.shape,
        indices,
        index_axes=numbers.start_index_map,
        paired_axes=dict(
            zip(numbers.operand_batching_dims, numbers.start_indices_batching_dims, strict=True)
        ),
        windows={axis: call["slice_sizes"][axis] for axis in axes},
        window_places=numbers.offset_dims,
        mode=call["mode"],
    )
    # Axes that come before the indexed ones stay there, so that x[:, indices] moves nothing.
    first = at.operand_labels.index(at.indexed[0]) if at.indexed and not at.shared else 0
    before = [label for label in at.whole if at.operand_labels.index(label) < first]
    after = [label for label in at.whole if label not in before]
    leading = [*at.shared, *before]
    table = arrange(x, at.operand_labels, [*apart(leading), at.indexed, after])
    picked = take(table, at.positions, len(leading))
    if call["mode"] == Mode.FILL_OR_DROP:
        fill = checked(call, views.constant(call["fill_value"]))
        picked = where(reshape(at.is_valid, (*at.is_valid.shape, 1)), picked, fill)
    return _separate(picked, [*leading, *at.listed, *after], at.picked_labels, call.shape)


def _combine(op: str, table: Node, updates: Node, hits: Node) -> Node:
    """For [..., places, width], [..., updates, width], and hits [..., places, updates]."""
    *shared, count, width = updates.shape
    if op == "set":
        numbered = multiply(hits, views.constant(np.arange(1, fixed(count) + 1)))
        last = arithmetic.reduce("max", numbered, [-1])
        chosen = reshape(clip(subtract(last, 1), 0, count - 1), last.shape[:-1])
        return where(last, take(updates, chosen, len(shared)), table)
    if op in ("add", "subtract"):
        lead = tuple(range(len(shared)))
        sums = einsum(hits, updates, (*lead, "p", "u"), (*lead, "u", "w"), (*lead, "p", "w"))
        return arithmetic.apply(op, table, sums)
    each = where(
        reshape(hits, (*hits.shape, 1)),
        reshape(updates, (*shared, 1, count, width)),
        arithmetic.IDENTITIES[op],
    )
    if op == "multiply":
        joined = multiply_along(each, each.rank - 2)
    else:
        sign = 1 if op == "maximum" else -1
        joined = multiply(arithmetic.reduce("max", multiply(each, sign), [-2]), sign)
    return arithmetic.apply(op, table, reshape(joined, table.shape))


def _scatter(op: str, call: Call, x: Node, indices: Node, updates: Node) -> Node:
    numbers = call["dimension_numbers"]
    if op == "set" and call["update_jaxpr"] is not None:
        raise UnsupportedError("it applies a function at its indices")
    axes = _window_axes(x.rank, numbers.inserted_window_dims, numbers.operand_batching_dims)
    sizes = [updates.shape[axis] for axis in numbers.update_window_dims]
    at = _find_places(
        x.shape,
        indices,
        index_axes=numbers.scatter_dims_to_operand_dims,
        paired_axes=dict(
            zip(numbers.operand_batching_dims, numbers.scatter_indices_batching_dims, strict=True)
        ),
        windows=dict(zip(axes, sizes, strict=True)),
        window_places=numbers.update_window_dims,
        mode=Mode.CLIP if call["mode"] == Mode.CLIP else Mode.FILL_OR_DROP,
    )
    table = arrange(x, at.operand_labels, [*apart(at.shared), at.indexed, at.whole])
    updates = arrange(updates, at.picked_labels, [*apart(at.shared), at.listed, at.whole])
    positions = where(at.is_valid, at.positions, -1)
    places = reshape(arange(table.shape[-2]), (table.shape[-2], 1))
    misses = arithmetic.differs(
        places, reshape(positions, with_axis(positions.shape, -1, 1, fixed(positions.shape[-1])))
    )
    result = checked(call, _combine(op, table, updates, arithmetic.invert(misses)))
    return _separate(result, [*at.shared, *at.indexed, *at.whole], at.operand_labels, x.shape)


RULES["scatter"] = functools.partial(_scatter, "set")
for _name, _op in [
    ("add", "add"),
    ("sub", "subtract"),
    ("mul", "multiply"),
    ("max", "maximum"),
    ("min", "minimum"),
]:
    RULES[f"scatter-{_name}"] = RULES[f"scatter_{_name}"] = functools.partial(_scatter, _op)
