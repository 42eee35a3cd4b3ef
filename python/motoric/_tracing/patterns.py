"""Finds activations, layer norms and attention among the primitives that JAX writes them in."""

import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from . import arithmetic, views
from .arithmetic import (
    ACTIVATIONS,
    COMPOSITES,
    OPERATIONS,
    apply,
    divide,
    multiply,
    reduce,
    subtract,
)
from .nodes import Node, is_fixed, make, rewrite
from .products import lower_einsum
from .views import apart, arrange, broadcast, number, reshape, unspread

MOST_IN_ACTIVATION = 24
PROBES = np.concatenate([np.linspace(0, 8, 81), np.geomspace(1e-6, 1e30, 73), [np.inf, np.nan]])
SMOOTH = (
    "add",
    "subtract",
    "multiply",
    "divide",
    "exp",
    "expm1",
    "log1p",
    "tanh",
    "sigmoid",
    "erfc",
)
# A logit below this gets no weight beside any that a network gives.
HIDDEN = -1e9


def _as_function_of(source: Node, node: Node) -> list[Node] | None:
    """The nodes from `source` to `node`, if they are elementwise and see only it and numbers.

    Any that has a kink or a step must take the source itself, so that the numbers tell where.
    """
    found, pending = set[Node](), [node]
    while pending:
        if (x := pending.pop()) is source or x in found:
            continue
        if (x.op not in OPERATIONS and number(x) is None) or len(found) > MOST_IN_ACTIVATION:
            return None
        is_direct = all(operand is source or number(operand) is not None for operand in x.inputs)
        if x.op not in (*SMOOTH, "select") and not is_direct:
            return None
        found.add(x)
        pending += x.inputs
    return sorted(found, key=lambda x: x.serial)


def _name_activation(source: Node, steps: list[Node]) -> str | None:
    """By its values, as there are many ways to write each. They are tried at every threshold."""
    numbers = [value for x in steps if (value := number(x)) is not None and np.isfinite(value)]
    points = np.concatenate([PROBES, *np.outer([0.999, 1, 1.001], numbers)])
    values: dict[Node, Any] = {source: np.concatenate([points, -points])}
    with np.errstate(all="ignore"):
        for x in steps:
            operands = (values[operand] for operand in x.inputs)
            values[x] = number(x) if x.op == "constant" else OPERATIONS[x.op](*operands)
        for name, function in ACTIVATIONS.items():
            # No absolute tolerance, or a guard such as + 1e-8 would be lost. But GELU's tail
            # magnifies the rounding of its constants.
            tail = (values[source] > -15) & (values[source] < -0.5) & name.endswith("gelu")
            expected = function(values[source])
            if np.allclose(values[steps[-1]], expected, 3e-7, 1e-7 * tail, equal_nan=True):
                return name
    return None


def find_activation(node: Node) -> Node | None:
    if node.op not in OPERATIONS or node.op in ACTIVATIONS or node.is_static:
        return None
    # Whatever it is a function of lies on every path back from it, and so on this one.
    source, best = node, None
    for _ in range(MOST_IN_ACTIVATION):
        if source.op not in OPERATIONS:
            break
        source = next((x for x in source.inputs if number(x) is None), source)
        steps = _as_function_of(source, node)
        if steps and (name := _name_activation(source, steps)):
            best = apply(name, source)
    return best


def _either_order(node: Node, op: str) -> list[tuple[Node, Node]]:
    if node.op != op:
        return []
    return [(node.inputs[0], node.inputs[1]), (node.inputs[1], node.inputs[0])]


def _is_row(x: Node) -> bool:
    return x.is_static and all(size == 1 for size in x.shape[:-1])


def _mean(x: Node) -> Node:
    return divide(reduce("sum", x, [-1]), x.shape[-1])


def _find_epsilon(deviation: Node, centred: Node) -> float | None:
    """Where centred = x − mean(x), and deviation = √(variance(x) + epsilon)."""
    if centred.op != "subtract" or centred.rank == 0 or not is_fixed(centred.shape[-1]):
        return None
    x, mean = centred.inputs
    if mean is not _mean(x):
        return None
    quick = subtract(_mean(multiply(x, x)), multiply(mean, mean))
    variances = (
        _mean(multiply(centred, centred)),
        quick,
        arithmetic.maximum(quick, 0),
        apply("relu", quick),
    )
    total = deviation
    while total.op in ("reshape", "sqrt"):
        total = total.inputs[0]
    for candidate in total.inputs:
        epsilon = number(candidate)
        if (
            epsilon is not None
            and epsilon >= 0
            and any(
                deviation is apply("sqrt", arithmetic.add(variance, epsilon))
                for variance in variances
            )
        ):
            return epsilon
    return None


def _ways_to_normalise(node: Node) -> Iterator[tuple[Node, Node, Node]]:
    """Readings of the node as centred / deviation · scale."""
    one = views.constant(1)
    if node.op == "divide":
        yield node.inputs[0], node.inputs[1], one
    for centred, factor in _either_order(node, "multiply"):
        for inverse, scale in [(factor, one), *_either_order(factor, "multiply")]:
            bare = inverse.inputs[0] if inverse.op == "reshape" else inverse
            if bare.op == "divide" and number(bare.inputs[0]) == 1 and _is_row(scale):
                yield centred, reshape(bare.inputs[1], inverse.shape), scale


def find_layer_norm(node: Node) -> Node | None:
    def row(x: Node) -> Node:
        return broadcast(reshape(x, x.shape[-1:]), node.shape[-1:])

    for centred, deviation, scale in _ways_to_normalise(node):
        epsilon = _find_epsilon(deviation, centred)
        if epsilon is not None and centred.shape == node.shape:
            operands = [centred.inputs[0], row(scale), row(views.constant(0))]
            return make("layer_norm", operands, node.shape, epsilon)
    for norm, term in _either_order(node, "add") + _either_order(node, "multiply"):
        if norm.op == "layer_norm" and norm.shape == node.shape and _is_row(term):
            x, scale, bias = norm.inputs
            if node.op == "multiply":
                scale = multiply(scale, row(term))
            if node.op == "add" or number(bias) != 0:
                bias = apply(node.op, bias, row(term))
            return make("layer_norm", [x, scale, bias], node.shape, norm.attribute)
    return None


def _softmax(x: Node) -> Node:
    exponential = apply("exp", subtract(x, reduce("max", x, [-1])))
    return divide(exponential, reduce("sum", exponential, [-1]))


def _logits_of(weights: Node) -> Node | None:
    x = weights
    for op in ("divide", "exp", "subtract"):
        if x.op != op:
            return None
        x = x.inputs[0]
    return x if x.rank >= 2 and is_fixed(*x.shape[-2:]) and weights is _softmax(x) else None


def _read_mask(mask: Node, shape: Sequence[Any]) -> tuple[bool, list[Node]] | None:
    """Whether it is causal, and its factors that depend on neither the query nor the head."""
    mask = unspread(mask)
    if mask.op == "constant" and mask.size == shape[-2] * shape[-1] > shape[-1]:
        return (
            (True, [])
            if np.array_equal(mask.values.reshape(shape[-2:]), np.tri(*shape[-2:]))
            else None
        )
    if all(size == 1 for size in mask.shape[-3:-1]):
        return False, [mask]
    if mask.op == "greater" and number(mask.inputs[1]) == 0 and mask.inputs[0].op == "abs":
        factors = mask.inputs[0].inputs  # a number, as a truth
    else:
        factors = mask.inputs if mask.op == "multiply" else ()
    parts = [part for x in factors if (part := _read_mask(x, shape))]
    if not parts or len(parts) < len(factors):
        return None
    return any(is_causal for is_causal, _ in parts), [x for _, keys in parts for x in keys]


def _find_scores(x: Node) -> tuple[Node, list[Any], float] | None:
    """The product that x is a multiple of, its label for each axis of x, and the factor."""
    if x.op == "einsum":
        return x, list(x.attribute[-1]), 1
    factor, source = 1.0, x.inputs[0] if x.op in ("transpose", "reshape") else None
    for scaled, other in _either_order(x, "multiply") + _either_order(x, "divide")[:1]:
        if value := number(other):
            factor, source = value if x.op == "multiply" else 1 / value, scaled
    if source is None or not (found := _find_scores(source)):
        return None
    product, labels, scale = found
    if x.op == "transpose":
        labels = [labels[axis] for axis in x.attribute]
    if x.op == "reshape":
        if [n for n in x.shape if n != 1] != [n for n in source.shape if n != 1]:
            return None
        kept = (label for label, n in zip(labels, source.shape, strict=True) if n != 1)
        labels = [object() if n == 1 else next(kept) for n in x.shape]
    return product, labels, scale * factor


def _attend(logits: Node, v: Node, v_labels: Sequence[Any], extra: Sequence[Any]) -> Node | None:
    """softmax(logits)·v, where v's labels are the numbers of the logits' axes, or `extra`."""
    shape, is_causal, key_masks = logits.shape, False, list[Node]()
    if logits.op == "select":
        mask, logits, hidden = logits.inputs
        if not (number(hidden) or 0) <= HIDDEN or not (parts := _read_mask(mask, shape)):
            return None
        is_causal, key_masks = parts
    if logits.shape != shape or not (found := _find_scores(logits)):
        return None
    scores, labels, scale = found
    *leading, query, key = labels
    operands = sorted(
        zip(scores.inputs, scores.attribute[:2], strict=True), key=lambda x: key in x[1]
    )
    (q, q_labels), (k, k_labels) = operands
    if key in q_labels or query in k_labels or len(leading) in v_labels:
        return None

    def as_heads(
        x: Node, own: Sequence[Any], lead: Sequence[Any], token: Any, features: Sequence[Any]
    ) -> Node:
        """[groups, tokens, heads, size], where the heads are the last leading axis."""
        x = arrange(x, own, [*apart(lead), [token], features])
        x = broadcast(x, (*shape[:-2], *x.shape[-2:]))
        return arrange(
            x, [*range(len(lead)), "token", "size"], [groups, ["token"], heads, ["size"]]
        )

    axes = range(len(leading))
    groups, heads = (axes[:-1], axes[-1:]) if is_fixed(*shape[-3:-2]) else (axes, axes[:0])
    summed = [label for label in dict.fromkeys((*q_labels, *k_labels)) if label not in labels]
    inputs = [
        as_heads(multiply(q, scale), q_labels, leading, query, summed),
        as_heads(k, k_labels, leading, key, summed),
        as_heads(v, v_labels, axes, len(shape) - 1, extra),
    ]
    if key_masks:
        mask = functools.reduce(multiply, key_masks)
        mask = broadcast(mask, (*shape[: len(groups)], *mask.shape[len(groups) : -1], shape[-1]))
        inputs.append(reshape(mask, (inputs[0].shape[0], shape[-1])))
    mixed = make("attention", inputs, (*inputs[0].shape[:3], inputs[2].shape[3]), is_causal)
    sizes = (*shape[: len(groups)], shape[-2], *(shape[axis] for axis in heads))
    made = [*groups, len(leading), *heads, *extra]
    mixed = reshape(mixed, (*sizes, *(v.shape[v_labels.index(label)] for label in extra)))
    return arrange(mixed, made, apart([*axes, len(leading), *extra]))


def find_attention(node: Node) -> Node | None:
    if node.op != "einsum":
        return None
    *operand_labels, labels = node.attribute
    for own, other in ((0, 1), (1, 0)):
        weights, weight_labels = node.inputs[own], operand_labels[own]
        if weights.op == "transpose":
            weight_labels = [weight_labels[axis] for axis in np.argsort(weights.attribute)]
            weights = weights.inputs[0]
        logits = _logits_of(weights)
        if logits is None or [x for x in weight_labels if x not in labels] != [weight_labels[-1]]:
            continue
        rename = {label: axis for axis, label in enumerate(weight_labels)}
        v_labels = [rename.get(label, f"v{label}") for label in operand_labels[other]]
        extra = [label for label in v_labels if isinstance(label, str)]
        if mixed := _attend(logits, node.inputs[other], v_labels, extra):
            wanted = [rename.get(label, f"v{label}") for label in labels]
            return arrange(mixed, [*range(logits.rank - 1), *extra], apart(wanted))
    return None


def _write_out(node: Node) -> Node | None:
    if node.op in COMPOSITES:
        return COMPOSITES[node.op](*node.inputs)
    return lower_einsum(node, node.inputs) if node.op == "einsum" else None


def find_layers(results: Sequence[Node]) -> Sequence[Node]:
    """Afterwards the engine has an operation for every node."""

    def with_each(*finders: Callable[[Node], Node | None]) -> Callable[[Node, list[Node]], Node]:
        def replace(node: Node, inputs: list[Node]) -> Node:
            node = arithmetic.rebuild(node, inputs)
            return next(filter(None, (find(node) for find in finders)), node)

        return replace

    results = rewrite(results, with_each(find_layer_norm, find_attention, find_activation))
    return rewrite(results, with_each(_write_out))
