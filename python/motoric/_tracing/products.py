"""Products. They keep their labels until attention has been looked for, and then become matrices."""

from collections.abc import Hashable, Sequence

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


def matmul(x: Node, matrix: Node) -> Node:
    return make("matmul", [x, matrix], with_axis(x.shape, -1, fixed(matrix.shape[1])))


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
