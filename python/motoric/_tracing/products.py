"""Products. They keep their labels until attention has been found, and then become matrices."""

import functools
from collections.abc import Hashable, Sequence
from typing import Any

from . import arithmetic, views
from .nodes import Node, fixed, is_fixed, make
from .rules import Call, checked, rule
from .views import apart, arrange, reshape, with_axis

Labels = tuple[Hashable, ...]

# Up to this many matrices of weights in a stack each get a product of their own, with packing.
MOST_UNSTACKED = 64


def einsum(x: Node, y: Node, x_labels: Labels, y_labels: Labels, labels: Labels) -> Node:
    size = dict(zip((*x_labels, *y_labels), (*x.shape, *y.shape), strict=True))
    for label in size.keys() - labels:
        fixed(size[label])
    return make("einsum", [x, y], (size[label] for label in labels), (x_labels, y_labels, labels))


@rule("dot_general")
def _dot(call: Call, x: Node, y: Node) -> Node:
    (x_summed, y_summed), (x_shared, y_shared) = call["dimension_numbers"]
    paired = dict(zip((*y_summed, *y_shared), (*x_summed, *x_shared), strict=True))
    x_labels = tuple(range(x.rank))
    y_labels = tuple(int(paired.get(axis, x.rank + axis)) for axis in range(y.rank))
    own = (label for label in (*x_labels, *y_labels) if label not in paired.values())
    return checked(call, einsum(x, y, x_labels, y_labels, (*map(int, x_shared), *own)))


def split_channels(x: Node, weights: Node) -> list[tuple[Node, Node]]:
    """Terms of a product of x [..., channels] and weights [..., channels, outputs].

    Channels that were repeated along some axes, as a condition is along a sequence, are set apart,
    so that they are multiplied once. The terms that vary least come first.
    """
    joined = x.inputs[0] if x.op == "reshape" and x.shape[-1:] == x.inputs[0].shape[-1:] else x
    if joined.op != "concatenate" or joined.attribute != joined.rank - 1 or not weights.is_static:
        return [(x, weights)]
    kinds: dict[tuple[Any, ...], list[tuple[Node, Node]]] = {}
    end = 0
    for part in joined.inputs:
        part = reshape(part, with_axis(x.shape, -1, part.shape[-1]))
        begin, end = end, end + part.shape[-1]
        kind = (not part.is_static, *(size != 1 for size in views.unspread(part).shape[:-1]))
        kinds.setdefault(kind, []).append((part, views.cut(weights, -2, begin, end)))
    if len(kinds) == 1:
        return [(x, weights)]
    terms = []
    for kind in sorted(kinds, key=sum):
        parts, rows = zip(*kinds[kind], strict=True)
        small = views.concatenate([*map(once, parts)], -1)
        terms.append(
            (
                views.broadcast(small, with_axis(x.shape, -1, small.shape[-1])),
                views.concatenate(rows, -2),
            )
        )
    return terms


def once(x: Node) -> Node:
    """x, with size 1 along the axes over which it is repeated, but for the last."""
    small = views.unspread(x)
    return views.broadcast(small, with_axis(small.shape, -1, x.shape[-1]))


def matmul(x: Node, matrix: Node) -> Node:
    def product(rows: Node, own: Node) -> Node:
        return make("matmul", [rows, own], with_axis(rows.shape, -1, fixed(own.shape[1])))

    terms = [product(once(part), own) for part, own in split_channels(x, matrix)]
    total = functools.reduce(arithmetic.add, terms)
    return views.broadcast(total, with_axis(x.shape, -1, matrix.shape[1]))


def _multiply_stacks(x: Node, y: Node) -> Node:
    """[stack, rows..., K] by [stack, K, N]."""
    count = x.shape[0]
    if count == 1 or (y.is_static and is_fixed(count) and count <= MOST_UNSTACKED):
        pairs = ((views.element(x, 0, i), views.element(y, 0, i)) for i in range(count))
        return views.stack([matmul(*pair) for pair in pairs])
    rows = arrange(x, range(x.rank), [[0], [x.rank - 1], range(1, x.rank - 1)])
    product = make("stacked_products", [rows, y], (count, rows.shape[2], fixed(y.shape[2])))
    return reshape(product, with_axis(x.shape, -1, y.shape[2]))


def _is_better_matrix(x: Node, other: Node) -> bool:
    if is_fixed(*x.shape) != is_fixed(*other.shape):
        return is_fixed(*x.shape)
    return x.is_static and not other.is_static


def lower_einsum(node: Node, inputs: Sequence[Node]) -> Node:
    (x, y), (x_labels, y_labels, labels) = inputs, node.attribute
    if _is_better_matrix(x, y):
        x, y, x_labels, y_labels = y, x, y_labels, x_labels
    summed = [label for label in x_labels if label not in labels]
    if all(x.shape[x_labels.index(label)] == 1 for label in summed):
        axes = [[*labels[:1], *summed], *apart(labels[1:])]
        product = arithmetic.multiply(arrange(x, x_labels, axes), arrange(y, y_labels, axes))
        return reshape(product, node.shape)

    shared = [label for label in labels if label in x_labels and label in y_labels]
    rows = [label for label in x_labels if label not in y_labels]
    columns = [label for label in y_labels if label not in x_labels]
    product = _multiply_stacks(
        arrange(x, x_labels, [shared, *apart(rows), summed]),
        arrange(y, y_labels, [shared, summed, columns]),
    )
    made = [*shared, *rows, *columns]
    product = reshape(product, (node.shape[labels.index(label)] for label in made))
    return arrange(product, made, apart(labels))
