"""Writes a traced Flax function as an ONNX graph of standard operators.

A layer norm becomes one LayerNormalization, as a careful exporter would write it. ONNX Runtime's
own optimiser then folds the constants, and fuses biases and activations.
"""

import itertools
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import flax.linen as nn
import jax
import numpy as np
import onnx
from jax.extend import core
from onnx import helper, numpy_helper

from reference.model import Arrays, Outputs

ELEMENTWISE = {
    "abs": "Abs",
    "add": "Add",
    "div": "Div",
    "exp": "Exp",
    "logistic": "Sigmoid",
    "max": "Max",
    "mul": "Mul",
    "sqrt": "Sqrt",
    "sub": "Sub",
    "tanh": "Tanh",
}

layer_norm = core.Primitive("layer_norm")
layer_norm.def_abstract_eval(lambda x, scale, bias, epsilon: x)


def keep_layer_norms_whole(
    method: Callable[..., Any], args: Any, kwargs: Any, context: nn.module.InterceptorContext
) -> Any:
    module = context.module
    if not isinstance(module, nn.LayerNorm) or context.method_name != "__call__":
        return method(*args, **kwargs)
    params = module.variables["params"]
    return layer_norm.bind(args[0], params["scale"], params["bias"], epsilon=module.epsilon)


class Builder:
    """Values are known by their names in the ONNX graph."""

    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []
        self._names = (f"v{i}" for i in itertools.count())

    def constant(self, value: Any, dtype: Any = np.int64) -> str:
        self.constants.append(numpy_helper.from_array(np.asarray(value, dtype), next(self._names)))
        return self.constants[-1].name

    def node(self, operator: str, *inputs: str, name: str = "", **attributes: Any) -> str:
        name = name or next(self._names)
        self.nodes.append(helper.make_node(operator, inputs, [name], **attributes))
        return name

    def nodes_needed(self, outputs: Iterable[str]) -> list[onnx.NodeProto]:
        """ONNX Runtime would run the others too."""
        needed = set(outputs)
        for node in reversed(self.nodes):
            if node.output[0] in needed:
                needed.update(node.input)
        return [node for node in self.nodes if node.output[0] in needed]

    def program(self, closed: core.ClosedJaxpr, inputs: Sequence[str]) -> list[str]:
        jaxpr = closed.jaxpr
        names = dict(zip(jaxpr.invars, inputs, strict=True))
        for variable, value in zip(jaxpr.constvars, closed.consts, strict=True):
            names[variable] = self.constant(value, value.dtype)

        def read(atom: Any) -> str:
            if isinstance(atom, core.Literal):
                return self.constant(atom.val, atom.aval.dtype)  # type: ignore[attr-defined]
            return names[atom]

        for equation in jaxpr.eqns:
            operands = [read(atom) for atom in equation.invars]
            if callee := equation.params.get("jaxpr", equation.params.get("call_jaxpr")):
                results = self.program(callee, operands)
            else:
                results = [self.operation(equation, operands)]
            names.update(zip(equation.outvars, results, strict=True))
        return [read(atom) for atom in jaxpr.outvars]

    def operation(self, equation: Any, operands: list[str]) -> str:
        name, params = equation.primitive.name, equation.params
        shape = equation.outvars[0].aval.shape
        match name:
            case _ if name in ELEMENTWISE:
                return self.node(ELEMENTWISE[name], *operands)
            case "layer_norm":
                return self.node("LayerNormalization", *operands, epsilon=params["epsilon"])
            case "dot_general" if params["dimension_numbers"] == (((1,), (0,)), ((), ())):
                return self.node("MatMul", *operands)
            case "reshape" | "squeeze" | "broadcast_in_dim" if (
                np.prod(shape) == equation.invars[0].aval.size
            ):
                return self.node("Reshape", operands[0], self.constant(shape))
            case "slice" if params["strides"] is None:
                bounds = map(self.constant, (params["start_indices"], params["limit_indices"]))
                return self.node("Slice", operands[0], *bounds)
        raise NotImplementedError(f"no rule writes this in ONNX: {equation}")


def to_onnx(function: Callable[[Arrays], Outputs], inputs: Arrays) -> onnx.ModelProto:
    """The graph of `function` at the shapes of `inputs`, with its weights inside."""
    with nn.intercept_methods(keep_layer_norms_whole):
        closed, outputs = jax.make_jaxpr(function, return_shape=True)(inputs)
    builder = Builder()
    # JAX flattens a dict in the order of its sorted keys.
    for name, value in zip(sorted(outputs), builder.program(closed, sorted(inputs)), strict=True):
        builder.node("Identity", value, name=name)

    def ports(arrays: dict[str, Any]) -> list[onnx.ValueInfoProto]:
        return [
            helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, array.shape)
            for name, array in arrays.items()
        ]

    graph = helper.make_graph(
        builder.nodes_needed(outputs), "policy", ports(inputs), ports(outputs), builder.constants
    )
    return helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", 17)])
