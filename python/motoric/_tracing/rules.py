"""The table of JAX's primitives that can be traced, and the rules for the plain ones."""

import dataclasses
import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from . import arithmetic, views
from .arithmetic import add, apply, divide, greater, invert, multiply, negate, subtract, where
from .nodes import EXACT, Node, Shape, UnsupportedError, fixed, is_fixed, make


@dataclasses.dataclass(frozen=True)
class Call:
    """What a rule knows of its equation, besides the operands."""

    params: dict[str, Any]
    shape: Shape  # of the first result
    dtype: np.dtype[Any]  # likewise
    operand_dtype: np.dtype[Any]  # of the first

    def __getitem__(self, name: str) -> Any:
        return self.params[name]


Rule = Callable[..., Node | Sequence[Node]]
RULES: dict[str, Rule] = {}


def rule(*names: str) -> Callable[[Rule], Rule]:
    def register(function: Rule) -> Rule:
        RULES.update(dict.fromkeys(names, function))
        return function

    return register


def is_whole(dtype: np.dtype[Any]) -> bool:
    return dtype.kind in "iub"


def checked(call: Call, x: Node) -> Node:
    """A whole number that JAX would wrap around, or that float32 cannot hold, becomes NaN."""
    if call.dtype == np.bool_:  # A product of truths counts them.
        return greater(x, 0)
    if call.dtype.kind not in "iu":
        return x
    limits = np.iinfo(call.dtype)
    fits = arithmetic.is_within(x, max(limits.min, 1 - EXACT), min(limits.max, EXACT - 1))
    return where(fits, x, math.nan)


def _sign(x: Node) -> Node:
    return subtract(greater(x, 0), greater(0, x))


def _arcsine(x: Node) -> Node:
    return apply("atan2", x, apply("sqrt", multiply(subtract(1, x), add(1, x))))


def _sinh(x: Node) -> Node:
    return multiply(subtract(apply("expm1", x), apply("expm1", negate(x))), 0.5)


def _arsinh(x: Node) -> Node:
    square = multiply(x, x)
    beyond = divide(square, add(1, apply("sqrt", add(1, square))))
    return multiply(_sign(x), apply("log1p", add(apply("abs", x), beyond)))


_SAME_NAME = ("abs", "sqrt", "exp", "expm1", "log", "log1p", "sin", "cos", "tanh", "floor", "erf")
_OTHER_NAME = {"logistic": "sigmoid", "max": "maximum", "min": "minimum", "rem": "remainder"}
_FORMULAS: dict[str, Callable[..., Node]] = {
    **{name: functools.partial(apply, name) for name in (*_SAME_NAME, "erfc", "atan2")},
    **{name: functools.partial(apply, op) for name, op in _OTHER_NAME.items()},
    **dict.fromkeys(("copy", "stop_gradient", "name", "real", "pvary"), lambda x: x),
    "sharding_constraint": lambda x: x,
    "sign": _sign,
    "rsqrt": lambda x: divide(1, apply("sqrt", x)),
    "cbrt": lambda x: multiply(_sign(x), apply("power", apply("abs", x), 1 / 3)),
    "ceil": lambda x: negate(apply("floor", negate(x))),
    "exp2": lambda x: apply("power", 2, x),
    "tan": lambda x: divide(apply("sin", x), apply("cos", x)),
    "asin": _arcsine,
    "acos": lambda x: apply("atan2", apply("sqrt", multiply(subtract(1, x), add(1, x))), x),
    "atan": lambda x: apply("atan2", x, 1),
    "sinh": _sinh,
    "cosh": lambda x: multiply(add(apply("exp", x), apply("exp", negate(x))), 0.5),
    "asinh": _arsinh,
    "acosh": lambda x: apply("log", add(x, apply("sqrt", multiply(subtract(x, 1), add(x, 1))))),
    "atanh": lambda x: multiply(subtract(apply("log1p", x), apply("log1p", negate(x))), 0.5),
    "clamp": lambda low, x, high: arithmetic.minimum(arithmetic.maximum(x, low), high),
    "is_finite": lambda x: where(apply("is_nan", x), 0, greater(math.inf, apply("abs", x))),
}
_MAY_OVERFLOW: dict[str, Callable[..., Node]] = {
    "add": add,
    "add_any": add,
    "sub": subtract,
    "mul": multiply,
    "neg": negate,
    "square": lambda x: multiply(x, x),
    "pow": functools.partial(apply, "power"),
}
_LOGIC: dict[str, Callable[..., Node]] = {
    "not": invert,
    "and": arithmetic.both,
    "or": lambda x, y: invert(arithmetic.both(invert(x), invert(y))),
    "xor": arithmetic.differs,
}
_COMPARISONS: dict[str, Callable[..., Node]] = {
    "gt": lambda above, x, y: above(x, y),
    "lt": lambda above, x, y: above(y, x),
    "ge": lambda above, x, y: invert(above(y, x)),
    "le": lambda above, x, y: invert(above(x, y)),
    "ne": lambda above, x, y: apply("is_nan", x) if x is y else add(above(x, y), above(y, x)),
    "eq": lambda above, x, y: invert(_COMPARISONS["ne"](above, x, y)),
}


def _logic(formula: Callable[..., Node], call: Call, *operands: Node) -> Node:
    if call.dtype != np.bool_:
        raise UnsupportedError("the bits of whole numbers cannot be reached")
    return formula(*operands)


def _compare(formula: Callable[..., Node], call: Call, x: Node, y: Node) -> Node:
    return formula(arithmetic.exceeds if is_whole(call.operand_dtype) else greater, x, y)


for _name, _formula in _FORMULAS.items():
    RULES[_name] = functools.partial(lambda formula, _, *x: formula(*x), _formula)
for _name, _formula in _MAY_OVERFLOW.items():
    RULES[_name] = functools.partial(lambda formula, call, *x: checked(call, formula(*x)), _formula)
for _name, _formula in _LOGIC.items():
    RULES[_name] = functools.partial(_logic, _formula)
for _name, _formula in _COMPARISONS.items():
    RULES[_name] = RULES[_name + "_to"] = functools.partial(_compare, _formula)


@rule("div")
def _divide(call: Call, x: Node, y: Node) -> Node:
    return divide(subtract(x, apply("remainder", x, y)) if is_whole(call.dtype) else x, y)


@rule("round")
def _round(call: Call, x: Node) -> Node:
    if call["rounding_method"].name == "TO_NEAREST_EVEN":
        return apply("round", x)
    whole = arithmetic.truncate(x)
    return add(whole, arithmetic.truncate(multiply(subtract(x, whole), 2)))


@rule("integer_pow")
def _whole_power(call: Call, x: Node) -> Node:
    result = views.full(x.shape, 1)
    for bit in f"{abs(call['y']):b}":
        result = multiply(multiply(result, result), x if bit == "1" else 1)
    return divide(1, result) if call["y"] < 0 else checked(call, result)


def choose(which: Node, cases: Sequence[Node], is_truth: bool) -> Node:
    result = cases[0]
    for index, case in enumerate(cases[1:]):
        result = where(which if is_truth else greater(which, index), case, result)
    return result


@rule("select_n")
def _select(call: Call, which: Node, *cases: Node) -> Node:
    return choose(which, cases, len(cases) == 2)


@rule("convert_element_type")
def _convert(call: Call, x: Node) -> Node:
    source, target = call.operand_dtype, call.dtype
    if target == np.bool_:
        return x if source == np.bool_ else greater(apply("abs", x), 0)
    if not is_whole(target) or np.can_cast(source, target):
        return x
    if not is_whole(source):
        x = arithmetic.clip(arithmetic.truncate(x), np.iinfo(target).min, np.iinfo(target).max)
    return checked(call, x)


@rule("device_put", "optimization_barrier")
def _unchanged(_: Call, *operands: Node) -> Sequence[Node]:
    return operands


@rule("reshape", "squeeze")
def _reshape(call: Call, x: Node) -> Node:
    if "new_sizes" in call.params and call["dimensions"] is not None:
        x = views.transpose(x, call["dimensions"])
    return views.reshape(x, call.shape)


@rule("broadcast_in_dim")
def _broadcast(call: Call, x: Node) -> Node:
    spread = views.arrange(x, call["broadcast_dimensions"], views.apart(range(len(call.shape))))
    return views.broadcast(spread, call.shape)


@rule("tile")
def _tile(call: Call, x: Node) -> Node:
    spaced = views.reshape(x, (size for own in x.shape for size in (1, own)))
    pairs = zip(call["reps"], x.shape, strict=True)
    return views.reshape(views.broadcast(spaced, (n for pair in pairs for n in pair)), call.shape)


@rule("transpose")
def _transpose(call: Call, x: Node) -> Node:
    return views.transpose(x, call["permutation"])


@rule("slice")
def _slice(call: Call, x: Node) -> Node:
    strides = call["strides"] or (1,) * x.rank
    for axis, part in enumerate(
        zip(call["start_indices"], call["limit_indices"], strides, strict=True)
    ):
        x = views.cut(x, axis, *part)
    return x


@rule("split")
def _split(call: Call, x: Node) -> list[Node]:
    ends = np.cumsum(
        [fixed(int(n) if isinstance(n, np.integer) else n) for n in call["sizes"]]
    ).tolist()
    return [views.cut(x, call["axis"], *part) for part in zip([0, *ends], ends, strict=False)]


@rule("unstack")
def _unstack(call: Call, x: Node) -> list[Node]:
    return [views.element(x, call["axis"], i) for i in range(fixed(x.shape[call["axis"]]))]


@rule("stack")
def _stack(call: Call, *parts: Node) -> Node:
    return views.stack(parts, call["axis"])


@rule("concatenate")
def _concatenate(call: Call, *parts: Node) -> Node:
    return views.concatenate(parts, call["dimension"])


@rule("pad")
def _pad(call: Call, x: Node, fill: Node) -> Node:
    for axis, (before, after, between) in enumerate(call["padding_config"]):
        x = views.pad(x, axis, int(before), int(after), fill, int(between))
    return x


def reverse(x: Node, axis: int) -> Node:
    return views.take(x, views.constant(np.arange(fixed(x.shape[axis]))[::-1]), axis)


@rule("rev")
def _reverse(call: Call, x: Node) -> Node:
    return functools.reduce(reverse, call["dimensions"], x)


@rule("iota")
def _iota(call: Call) -> Node:
    count = call.shape[call["dimension"]]
    # The numbers of the rows may only pick from those same rows, which a gather sees.
    numbers = arithmetic.arange(count) if is_fixed(count) else make("rows", (), (count,))
    along = views.arrange(numbers, [call["dimension"]], views.apart(range(len(call.shape))))
    return views.broadcast(along, call.shape)


@rule("reduce_sum")
def _sum(call: Call, x: Node) -> Node:
    return checked(call, views.reshape(arithmetic.reduce("sum", x, call["axes"]), call.shape))


@rule("reduce_max")
def _greatest(call: Call, x: Node) -> Node:
    return views.reshape(arithmetic.reduce("max", x, call["axes"]), call.shape)


@rule("reduce_min")
def _least(call: Call, x: Node) -> Node:
    return negate(views.reshape(arithmetic.reduce("max", negate(x), call["axes"]), call.shape))


RULES["reduce_or"] = lambda call, x: _greatest(call, _logic(lambda y: y, call, x))
RULES["reduce_and"] = lambda call, x: _least(call, _logic(lambda y: y, call, x))


def _accumulate(op: str, x: Node, axis: int, backwards: bool = False) -> Node:
    """In log₂ n rounds, each of which joins elements twice as far apart."""
    identity = views.constant(arithmetic.IDENTITIES[op])
    for power in range((fixed(x.shape[axis]) - 1).bit_length()):
        shift = -(2**power) if backwards else 2**power
        x = apply(op, x, views.pad(x, axis, shift, -shift, identity))
    return x


def _cumulative(op: str, call: Call, x: Node) -> Node:
    return checked(call, _accumulate(op, x, call["axis"], call["reverse"]))


for _name, _op in {"sum": "add", "prod": "multiply", "max": "maximum", "min": "minimum"}.items():
    RULES["cum" + _name] = functools.partial(_cumulative, _op)


def multiply_along(x: Node, axis: int) -> Node:
    return views.cut(_accumulate("multiply", x, axis, backwards=True), axis, 0, 1)


@rule("reduce_prod")
def _product(call: Call, x: Node) -> Node:
    return checked(
        call, views.reshape(functools.reduce(multiply_along, call["axes"], x), call.shape)
    )
