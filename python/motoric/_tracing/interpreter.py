"""Walks a jaxpr, with its calls, loops and branches, and builds the graph."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np
from jax.extend import core, source_info_util

from . import indexing, views, windows  # noqa: F401, for their rules
from .arithmetic import arange, where
from .nodes import EXACT, Node, UnsupportedError, fixed, is_fixed, make, parameter
from .rules import RULES, Call, choose, is_whole

# A loop that reads no sequence of the inputs is written out if it has at most this many turns. What
# depends on the turn alone, such as a sampler's time embedding, is then computed as it loads.
MOST_UNROLLED = 32
MOST_WHILE_TURNS = 4096

# The parameter that holds the body. Derivatives play no part in a policy, so theirs are left out.
CALLS = {
    **dict.fromkeys(("jit", "checkpoint", "remat", "remat2"), "jaxpr"),
    **dict.fromkeys(
        ("closed_call", "core_call", "custom_jvp_call", "custom_vjp_call"), "call_jaxpr"
    ),
    "custom_vmap_call": "call",
}


@dataclasses.dataclass(frozen=True)
class Refusal:
    """Stands for a value that cannot be had. It is an error only if an output depends on it."""

    message: str


# A Node, a Refusal, or an array that is known already.
Value = Any


def as_node(value: Value) -> Node:
    if isinstance(value, Node):
        return value
    if jax.numpy.issubdtype(getattr(value, "dtype", float), jax.dtypes.extended):
        raise UnsupportedError("a random key cannot be computed with; take an input `noise`")
    array = np.asarray(value)
    if array.dtype.kind == "c":
        raise UnsupportedError("it has complex numbers")
    if array.dtype.kind in "iu":  # Those that float32 would round must not pass for others.
        array = np.where(np.abs(array.astype(float)) > EXACT, np.copysign(np.inf, array), array)
    return views.constant(array)


def as_known(value: Value, aval: Any) -> Value | None:
    if not isinstance(value, Node):
        return None if isinstance(value, Refusal) else value
    small = views.unspread(value)
    if small.op != "constant" or not is_fixed(*value.shape):
        return None
    if is_whole(aval.dtype) and not np.isfinite(small.values).all():
        return None
    return np.broadcast_to(small.values, value.shape).astype(aval.dtype)


def truth_of(value: Value) -> bool | None:
    if isinstance(value, Refusal):
        return None
    known = views.number(as_node(value))
    return None if known is None else bool(known)


def first_refusal(values: Sequence[Value]) -> Refusal | None:
    return next((value for value in values if isinstance(value, Refusal)), None)


def _plain(setting: Any) -> Any:
    """NumPy's integers as Python's, which is how a fixed size is told from a free one."""
    if type(setting) in (tuple, list):
        return tuple(map(_plain, setting))
    return int(setting) if isinstance(setting, np.integer) else setting


class Interpreter:
    def __init__(self) -> None:
        self.other_floats = set[str]()  # which JAX computes in, and the graph does not
        self._places: list[Any] = []

    def evaluate(self, jaxpr: Any, arguments: Sequence[Value]) -> list[Value]:
        consts = jaxpr.consts if isinstance(jaxpr, core.ClosedJaxpr) else []
        jaxpr = jaxpr.jaxpr if isinstance(jaxpr, core.ClosedJaxpr) else jaxpr
        values = dict(zip([*jaxpr.constvars, *jaxpr.invars], [*consts, *arguments], strict=True))

        def read(atoms: Sequence[Any]) -> list[Value]:
            return [x.val if isinstance(x, core.Literal) else values[x] for x in atoms]

        for equation in jaxpr.eqns:
            if equation.outvars:
                results = self._try(equation, read(equation.invars))
                values.update(zip(equation.outvars, results, strict=True))
        return read(jaxpr.outvars)

    def _try(self, equation: Any, operands: list[Value]) -> Sequence[Value]:
        self._places.append(equation.source_info)
        try:
            return self._translate(equation, operands)
        except UnsupportedError as error:
            message = f"{self._find_line()}: `{equation.primitive.name}` cannot be traced: {error}"
            return [Refusal(message)] * len(equation.outvars)
        finally:
            self._places.pop()

    def _find_line(self) -> str:
        """The innermost that is the user's. JAX keeps the first trace of a library's function."""
        frames = [
            frame
            for place in reversed(self._places)
            if (traceback := getattr(place, "traceback", None)) is not None
            for frame in traceback.frames
        ]
        libraries = tuple(
            f"/{name}/" for name in ("site-packages", "dist-packages", "motoric/_tracing")
        )
        for frame in frames:
            if (
                not any(name in frame.file_name for name in libraries)
                and "/lib/python3" not in frame.file_name
            ):
                return f"{frame.file_name}:{frame.line_num}"
        return str(source_info_util.summarize(self._places[-1]))

    def _translate(self, equation: Any, operands: list[Value]) -> Sequence[Value]:
        name, params = equation.primitive.name, equation.params
        avals = [variable.aval for variable in equation.outvars]
        if name in CALLS:
            return self.evaluate(params[CALLS[name]], operands)
        if name == "scan":
            return self._scan(params, operands, avals)
        if name == "while":
            return self._while(params, operands)
        if name == "cond":
            return self._cond(params["branches"], *operands)
        if name == "and" and False in map(truth_of, operands):
            return [views.full(avals[0].shape, 0)]
        if refusal := first_refusal(operands):
            return [refusal] * len(avals)
        if "callback" in name:
            raise UnsupportedError("it calls Python")
        if name == "dim_as_value":
            return [make("row_count", (), (), params["dim"])]  # which may yet be folded away

        known = [as_known(x, atom.aval) for x, atom in zip(operands, equation.invars, strict=True)]
        if all(x is not None for x in known) and all(is_fixed(*aval.shape) for aval in avals):
            results = equation.primitive.bind(*known, **params)
            return results if equation.primitive.multiple_results else [results]
        if all(0 in aval.shape for aval in avals):
            return [make("empty", (), aval.shape) for aval in avals]
        return self._apply_rule(equation, operands)

    def _apply_rule(self, equation: Any, operands: list[Value]) -> Sequence[Node]:
        name, result = equation.primitive.name, equation.outvars[0].aval
        if name.startswith(("random_", "threefry", "rng_")):
            raise UnsupportedError(
                "it draws random numbers as it runs; take them from an input called `noise`"
            )
        if name not in RULES:
            raise UnsupportedError("there is no rule for it; write it with other operations")
        nodes = [as_node(x) for x in operands]
        dtype = np.dtype(result.dtype)
        if dtype.kind == "c":
            raise UnsupportedError("it has complex numbers")
        if not is_whole(dtype) and dtype != np.float32:
            self.other_floats.add(dtype.name)
        call = Call(
            {key: _plain(setting) for key, setting in equation.params.items()},
            result.shape,
            dtype,
            np.dtype(equation.invars[0].aval.dtype) if nodes else dtype,
        )
        made = RULES[name](call, *nodes)
        return [made] if isinstance(made, Node) else made

    def _cond(self, branches: Sequence[Any], which: Value, *operands: Value) -> list[Value]:
        """Computes every branch, and keeps one."""
        if isinstance(which, Refusal):
            return [which] * len(branches[0].out_avals)
        if (known := views.number(as_node(which))) is not None:
            return self.evaluate(branches[int(known)], operands)
        return [
            first_refusal(cases) or choose(which, [as_node(case) for case in cases], False)
            for cases in zip(*(self.evaluate(branch, operands) for branch in branches), strict=True)
        ]

    def _scan(self, params: dict[str, Any], operands: list[Value], avals: list[Any]) -> list[Value]:
        count, carries, length = params["num_consts"], params["num_carry"], fixed(params["length"])
        shared, carry, sequences = (
            operands[:count],
            operands[count:][:carries],
            operands[count + carries :],
        )
        if length == 0:
            return [*carry, *(make("empty", (), aval.shape) for aval in avals[carries:])]
        if length > MOST_UNROLLED or any(
            isinstance(x, Node) and not x.is_static for x in sequences
        ):
            return _loop(
                lambda arguments: self.evaluate(params["jaxpr"], [*shared, *arguments]),
                carry,
                sequences,
                length,
                params["reverse"],
                len(avals),
            )

        def element(x: Value, turn: int) -> Value:
            if isinstance(x, Node):
                return views.element(x, 0, turn)
            return x if isinstance(x, Refusal) else x[turn]

        outputs = {}
        for turn in reversed(range(length)) if params["reverse"] else range(length):
            elements = [element(x, turn) for x in sequences]
            results = self.evaluate(params["jaxpr"], [*shared, *carry, *elements])
            carry, outputs[turn] = results[:carries], results[carries:]
        columns = zip(*(outputs[turn] for turn in range(length)), strict=True)
        return [*carry, *(first_refusal(x) or views.stack([*map(as_node, x)]) for x in columns)]

    def _while(self, params: dict[str, Any], operands: list[Value]) -> list[Value]:
        """Takes as many turns as it could need, of which those after its end change nothing."""
        tests, turns = params["cond_nconsts"], params["body_nconsts"]
        carry = operands[tests + turns :]

        def goes_on(values: Sequence[Value], shared: Sequence[Value] = operands) -> Value:
            return self.evaluate(params["cond_jaxpr"], [*shared[:tests], *values])[0]

        def step(values: Sequence[Value], shared: Sequence[Value] = operands) -> list[Value]:
            return self.evaluate(params["body_jaxpr"], [*shared[tests:][:turns], *values])

        # The bound is where the condition is false whatever the inputs are.
        is_open = [isinstance(x, Node) and views.unspread(x).op != "constant" for x in operands]
        blind = [Refusal("") if hide else x for x, hide in zip(operands, is_open, strict=True)]
        counters, length, is_sure = blind[tests + turns :], 0, True
        while (truth := truth_of(goes_on(counters, blind))) is not False:
            is_sure &= truth is True
            counters, length = step(counters, blind), length + 1
            if length > MOST_WHILE_TURNS:
                raise UnsupportedError(
                    f"it is not known to end within {MOST_WHILE_TURNS} turns; count them, and add "
                    "a bound to its condition, as in `(turn < 50) & (error > 1e-3)`"
                )

        def turn(values: Sequence[Value]) -> list[Value]:
            if is_sure:
                return step(values)
            test, stepped = goes_on(values), step(values)
            if refusal := first_refusal([test, *values, *stepped]):
                return [refusal] * len(values)
            is_going = as_node(test)
            return [
                where(
                    views.arrange(is_going, range(is_going.rank), views.apart(range(old.rank))),
                    new,
                    old,
                )
                for new, old in zip(map(as_node, stepped), map(as_node, values), strict=True)
            ]

        if length > MOST_UNROLLED:
            return _loop(turn, carry, [], length, False, len(carry))
        for _ in range(length):
            carry = turn(carry)
        return carry


def _loop(
    body: Callable[[list[Node]], list[Value]],
    carry: Sequence[Value],
    sequences: Sequence[Value],
    length: int,
    is_backwards: bool,
    result_count: int,
) -> list[Value]:
    """A scan node. Its inputs are the operands, then the body's parameters, then its results."""
    if refusal := first_refusal([*carry, *sequences]):
        return [refusal] * result_count
    first, stacks = [*map(as_node, carry)], [*map(as_node, sequences)]
    parameters = [parameter(x.shape) for x in first] + [parameter(x.shape[1:]) for x in stacks]
    results = body(parameters)
    if refusal := first_refusal(results):
        return [refusal] * result_count
    if not stacks:
        stacks, parameters = [arange(length)], [*parameters, parameter(())]
    results = [*map(as_node, results)]
    layout = (len(first), len(stacks), is_backwards)
    scan = make("scan", [*first, *stacks, *parameters, *results], (), layout)
    shapes = [x.shape if i < len(first) else (length, *x.shape) for i, x in enumerate(results)]
    return [make("result", [scan], shape, i) for i, shape in enumerate(shapes)]
