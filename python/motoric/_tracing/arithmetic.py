"""Elementwise nodes and reductions. Truth is 1 or 0, and whole numbers are floats."""

import functools
import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from .nodes import EXACT, Node, Shape, fixed, is_fixed, make
from .views import broadcast, constant, full, number, reshape, transpose, unspread


def _sigmoid(x: Any) -> Any:
    return 1 / (1 + np.exp(-x))


def _elu(x: Any, alpha: float = 1) -> Any:
    return np.where(x > 0, x, alpha * np.expm1(np.minimum(x, 0)))


_erfc = np.vectorize(math.erfc, otypes=[float])

# JAX writes these out in simpler operations.
ACTIVATIONS: dict[str, Callable[..., Any]] = {
    "relu": lambda x: np.maximum(x, 0),
    "leaky_relu": lambda x: np.where(x < 0, 0.01 * x, x),
    "elu": _elu,
    "selu": lambda x: 1.0507009873554805 * _elu(x, 1.6732632423543772),
    "gelu": lambda x: 0.5 * x * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))),
    "exact_gelu": lambda x: 0.5 * x * _erfc(-x / math.sqrt(2)),
    "silu": lambda x: x * _sigmoid(x),
    "softplus": lambda x: np.logaddexp(x, 0),
    "mish": lambda x: x * np.tanh(np.logaddexp(x, 0)),
}
OPERATIONS: dict[str, Callable[..., Any]] = {
    **ACTIVATIONS,
    **{name: getattr(np, name) for name in ("abs", "sqrt", "exp", "expm1", "log", "log1p")},
    **{name: getattr(np, name) for name in ("sin", "cos", "tanh", "floor", "round", "power")},
    **{name: getattr(np, name) for name in ("add", "subtract", "multiply", "divide")},
    "maximum": np.maximum,
    "minimum": np.minimum,
    "sigmoid": _sigmoid,
    "erf": np.vectorize(math.erf, otypes=[float]),
    "erfc": _erfc,
    "is_nan": lambda x: np.isnan(x) * 1.0,
    "atan2": np.arctan2,
    "remainder": np.fmod,
    "greater": lambda x, y: np.where(np.isnan(x) | np.isnan(y), np.nan, x > y),
    "select": lambda where, x, y: np.where(np.isnan(where), np.nan, np.where(where != 0, x, y)),
}
# With such an operand, the result is the other one.
IDENTITIES = {"add": 0, "multiply": 1, "maximum": -math.inf, "minimum": math.inf}
RIGHT_IDENTITIES = {"subtract": 0, "divide": 1, "power": 1}


def bounds(x: Node, depth: int = 12) -> tuple[float, float]:
    """What x is known to lie within, unless it is NaN. They spare most indices their checks."""
    if x.op == "constant" and not np.isnan(x.values).any():
        return float(x.values.min(initial=math.inf)), float(x.values.max(initial=-math.inf))
    if x.op in ("greater", "is_nan"):
        return 0, 1
    if x.op == "top_k":
        return 0, x.inputs[0].shape[-1] - 1
    if x.op in ("rows", "row_count"):
        return 0, EXACT - 1
    if depth > 0 and x.op in ("reshape", "broadcast", "transpose", "slice", "take", "max"):
        return bounds(x.inputs[0], depth - 1)
    if depth > 0 and x.op in ("add", "subtract", "multiply", "maximum", "minimum"):
        first, second = (bounds(operand, depth - 2) for operand in x.inputs)
        with np.errstate(invalid="ignore"):
            corners = OPERATIONS[x.op](*np.meshgrid(first, second))
        if not np.isnan(corners).any():
            return float(corners.min()), float(corners.max())
    if depth > 0 and x.op in ("concatenate", "select"):
        parts = x.inputs[1:] if x.op == "select" else x.inputs
        lows, highs = zip(*(bounds(part, depth - len(parts)) for part in parts), strict=True)
        return min(lows), max(highs)
    return -math.inf, math.inf


def _common_shape(operands: Sequence[Node]) -> Shape:
    sizes = zip(*(x.shape for x in operands), strict=True)
    return tuple(next((size for size in axis if size != 1), 1) for axis in sizes)


def _simplify(op: str, operands: list[Node]) -> Node | None:
    if all(x.op == "constant" for x in operands):
        with np.errstate(all="ignore"):
            return constant(OPERATIONS[op](*(x.values.astype(float) for x in operands)))
    numbers = [number(x) for x in operands]
    if op in IDENTITIES and IDENTITIES[op] in numbers:
        return operands[1 - numbers.index(IDENTITIES[op])]
    if op in RIGHT_IDENTITIES and numbers[1] == RIGHT_IDENTITIES[op]:
        return operands[0]
    if op == "select" and numbers[0] in (0, 1):
        return operands[1 if numbers[0] else 2]
    if op == "select" and operands[1] is operands[2]:
        return operands[1]
    return None


def _as_before_reshape(x: Node, shape: Shape, source: Node) -> Node | None:
    """x as an operand of `source`, which was reshaped to `shape`, if that takes no work."""
    if x.op == "reshape" and (x.shape, x.inputs[0].shape) == (shape, source.shape):
        return x.inputs[0]
    if x.size == 1 and x.is_static:
        return reshape(x, (1,) * source.rank)
    for axis in range(len(shape) if x.is_static and source.rank else 0):
        if math.prod(shape[axis:]) == source.shape[-1] and set(x.shape[:axis]) <= {1}:
            row = broadcast(x, x.shape[:axis] + shape[axis:])
            return reshape(row, (1,) * (source.rank - 1) + source.shape[-1:])
    return None


def _apply_unspread(op: str, operands: list[Node]) -> Node:
    if (simple := _simplify(op, operands)) is not None:
        return simple
    shape = _common_shape(operands)
    # A bias or an activation goes ahead of a reshape, where its product can absorb it.
    for x in operands:
        if x.op == "reshape" and x.shape == shape and not x.is_static:
            earlier = [_as_before_reshape(each, shape, x.inputs[0]) for each in operands]
            if None not in earlier:
                return reshape(apply(op, *filter(None, earlier)), shape)
    if op in IDENTITIES:
        operands.sort(key=lambda x: x.serial)
    return make(op, operands, shape)


def apply(op: str, *terms: Node | float) -> Node:
    """With NumPy's broadcasting."""
    nodes = [x if isinstance(x, Node) else constant(x) for x in terms]
    rank = max(x.rank for x in nodes)
    nodes = [reshape(x, (1,) * (rank - x.rank) + x.shape) for x in nodes]
    return broadcast(_apply_unspread(op, [unspread(x) for x in nodes]), _common_shape(nodes))


add, subtract, multiply, divide, maximum, minimum, greater, where = (
    functools.partial(apply, op)
    for op in ("add", "subtract", "multiply", "divide", "maximum", "minimum", "greater", "select")
)


def negate(x: Node) -> Node:
    return multiply(x, -1)


def invert(truth: Node) -> Node:
    return subtract(1, truth)


def both(first: Node, second: Node) -> Node:
    is_false = 0 in (number(first), number(second))
    return full(multiply(first, second).shape, 0) if is_false else multiply(first, second)


def exceeds(x: Node, y: Node) -> Node:
    """x > y for whole numbers, which their bounds often decide."""
    (x_low, x_high), (y_low, y_high) = bounds(x), bounds(y)
    if x_low > y_high or x_high <= y_low:
        return full(greater(x, y).shape, x_low > y_high)
    return greater(x, y)


def differs(x: Node, y: Node) -> Node:
    return add(greater(x, y), greater(y, x))


def is_within(x: Node, low: float, high: float) -> Node:
    return both(invert(exceeds(constant(low), x)), invert(exceeds(x, constant(high))))


def clip(x: Node, low: float, high: float) -> Node:
    least, most = bounds(x)
    x = x if least >= low else maximum(x, low)
    return x if most <= high else minimum(x, high)


def truncate(x: Node) -> Node:
    return where(greater(0, x), negate(apply("floor", negate(x))), apply("floor", x))


def _write_erfc(x: Node) -> Node:
    """Beyond 2, where 1 − erf(x) has lost its digits, by Laplace's continued fraction."""
    fraction = far = maximum(x, 2)
    for n in range(16, 0, -1):
        fraction = add(far, divide(n / 2, fraction))
    tail = divide(apply("exp", negate(multiply(far, far))), multiply(fraction, math.sqrt(math.pi)))
    return where(greater(x, 2), tail, subtract(1, apply("erf", x)))


# Those of OPERATIONS that the engine has no kernel for.
COMPOSITES: dict[str, Callable[[Node], Node]] = {
    "erfc": _write_erfc,
    "exact_gelu": lambda x: multiply(
        multiply(x, 0.5), add(1, apply("erf", divide(x, math.sqrt(2))))
    ),
}


def arange(count: int) -> Node:
    return constant(np.arange(fixed(count)))


def reduce(op: str, x: Node, axes: Iterable[int]) -> Node:
    """The "sum" or "max" over axes, which stay with size 1."""
    axes = tuple(sorted(axis % x.rank for axis in axes if fixed(x.shape[axis]) != 1))
    shape = tuple(1 if axis in axes else size for axis, size in enumerate(x.shape))
    if not axes:
        return x
    if x.op == "constant":
        return constant(getattr(np, op)(x.values.astype(float), axes, keepdims=True))
    if x.op == "broadcast" and is_fixed(*x.inputs[0].shape):
        small = x.inputs[0]
        repeats = math.prod(x.shape[axis] // small.shape[axis] for axis in axes)
        return broadcast(multiply(reduce(op, small, axes), repeats if op == "sum" else 1), shape)
    return make(op, [x], shape, axes)


def rebuild(node: Node, inputs: list[Node]) -> Node:
    """The node on other inputs of the same shapes, in its plainest form."""
    if tuple(inputs) == node.inputs:
        return node
    if node.op in OPERATIONS:
        return apply(node.op, *inputs)
    if node.op == "transpose":
        return transpose(inputs[0], node.attribute)
    if node.op in ("reshape", "broadcast"):
        return (reshape if node.op == "reshape" else broadcast)(inputs[0], node.shape)
    return make(node.op, inputs, node.shape, node.attribute)
