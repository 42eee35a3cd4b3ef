"""Faster forms of a Flax model's layers, put in the place of its own."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

import flax.linen as nn
import jax

# Takes a module and its arguments, and gives its result, or None to leave it to the module.
Form = Callable[..., jax.Array | None]


def faster(*forms: Form) -> AbstractContextManager[None]:
    def intercept(own: Callable[..., Any], args: Any, kwargs: Any, context: Any) -> Any:
        for form in forms if context.method_name == "__call__" else ():
            if (result := form(context.module, *args, **kwargs)) is not None:
                return result
        return own(*args, **kwargs)

    return nn.intercept_methods(intercept)


def kernel_and_bias(module: nn.Module) -> tuple[jax.Array, jax.Array]:
    return module.get_variable("params", "kernel"), module.get_variable("params", "bias")


def as_one_product(module: nn.Module, *args: Any, **_: Any) -> jax.Array | None:
    """A dense layer on a matrix of rows, which spares XLA some transposes in the gradient."""
    if not isinstance(module, nn.Dense | nn.DenseGeneral) or not module.use_bias:
        return None
    x, (kernel, bias) = args[0], kernel_and_bias(module)
    leading = x.shape[: x.ndim - (kernel.ndim - bias.ndim)]
    matrix = kernel.reshape(-1, bias.size)
    y: jax.Array = x.reshape(-1, len(matrix)) @ matrix + bias.ravel()
    return y.reshape(*leading, *bias.shape)
