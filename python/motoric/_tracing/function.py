"""The user's function, with its inputs and outputs as flat dicts of arrays."""

from collections.abc import Callable, Mapping
from typing import Any

import jax
import numpy as np
from numpy.typing import NDArray

from .._core import Error
from .._trees import key_of

Arrays = dict[str, NDArray[Any]]


def _flatten_named(trees: Mapping[str, Any]) -> dict[str, Any]:
    """A carry (c, h) becomes carry_0 and carry_1."""
    leaves: dict[str, Any] = {}
    for name, tree in trees.items():
        for path, leaf in jax.tree.leaves_with_path(tree):
            key = "_".join([str(name), *(str(key_of(entry)) for entry in path)])
            if leaves.setdefault(key, leaf) is not leaf:
                raise Error(f"two inputs or outputs are called '{key}'; rename one")
    return leaves


def _as_example(name: str, value: Any) -> Any:
    """Nested lists of numbers are one array, and tuples and dicts are trees of them."""
    if isinstance(value, list) and not any(hasattr(x, "shape") for x in jax.tree.leaves(value)):
        value = np.asarray(value)

    def as_array(leaf: Any) -> NDArray[Any]:
        if jax.numpy.issubdtype(getattr(leaf, "dtype", float), jax.dtypes.prng_key):
            raise Error(f"the input '{name}' is a random key; take draws from an input `noise`")
        array = np.asarray(leaf)
        if array.dtype.kind in "cOSU" or array.size == 0:
            raise Error(f"the input '{name}' must be an array of real numbers, and not empty")
        return array.astype(jax.dtypes.canonicalize_dtype(array.dtype))

    return jax.tree.map(as_array, value)


def take_rows(arrays: Arrays, names: list[str], rows: list[int]) -> Arrays:
    return {k: x.take(rows, 0, mode="wrap") if k in names else x for k, x in arrays.items()}


def stirred(tree: Any, least: float) -> Any:
    """Examples and first weights are often zeros, on which almost any graph is right."""
    random = np.random.default_rng(0)

    def stir(leaf: Any) -> Any:
        if not hasattr(leaf, "dtype") or jax.numpy.issubdtype(leaf.dtype, jax.dtypes.extended):
            return leaf
        x = np.asarray(leaf)
        if x.dtype.kind not in "iub":
            return np.asarray(x + random.uniform(least, 0.5, x.shape)).astype(x.dtype)
        return np.asarray(np.where(random.random(x.shape) < 0.5, x, x == 0), x.dtype)

    return jax.tree.map(stir, tree)


class Function:
    def __init__(
        self, function: Callable[..., Any], params: Any, examples: Mapping[str, Any]
    ) -> None:
        trees = {name: _as_example(name, value) for name, value in examples.items()}
        self.examples: Arrays = _flatten_named(trees)
        if not self.examples:
            raise Error("give an example of each input, as in trace(function, params, obs=array)")
        self._function, self.params = function, params
        self._structures: dict[str, Any] = {
            name: jax.tree.structure(tree) for name, tree in trees.items()
        }
        self._compiled = jax.jit(self._call)
        self.output_names: list[str] = []

    def _call(self, params: Any, leaves: list[Any]) -> list[Any]:
        left = iter(leaves)
        inputs = {
            name: structure.unflatten([next(left) for _ in range(structure.num_leaves)])
            for name, structure in self._structures.items()
        }
        outputs = self._function(params, **inputs)
        if not isinstance(outputs, Mapping) or not (outputs := _flatten_named(outputs)):
            raise Error("the function must return a dict of arrays, such as {'action': action}")
        self.output_names = sorted(
            outputs, key=lambda name: (name not in ("action", "actions"), name.startswith("next_"))
        )
        return [outputs[name] for name in self.output_names]

    def jaxpr(self, shapes: Mapping[str, Any]) -> Any:
        return jax.make_jaxpr(self._call)(self.params, self._specs(shapes))

    def jaxpr_by_rows(self, shapes: Mapping[str, Any], batched: list[str]) -> Any:
        """For a function that needs a number for the batch, as `len(x)` does: 1, for each row."""
        axes = [0 if name in batched else None for name in self.examples]

        def one_row(params: Any, leaves: list[Any]) -> list[Any]:
            rows = [x if axis is None else x[None] for x, axis in zip(leaves, axes, strict=True)]
            return [y.squeeze(0) for y in self._call(params, rows)]

        return jax.make_jaxpr(jax.vmap(one_row, (None, axes)))(self.params, self._specs(shapes))

    def keeps_rows_apart(self, batched: list[str]) -> bool:
        """By trying it on other weights and inputs, at two sizes of the batch."""

        def nudge(old: Any, new: Any) -> Any:  # Only a little, and upward, as a variance needs.
            return new if old is new else np.asarray(old + (new - old) / 20).astype(new.dtype)

        params = jax.tree.map(nudge, self.params, stirred(self.params, 0))
        for count in (3, max(8, min(len(self.examples[batched[0]]), 64))):
            inputs = stirred(take_rows(self.examples, batched, [*range(count)]), -0.5)
            together = self(inputs, params)
            for row in (0, count - 1):
                for name, alone in self(take_rows(inputs, batched, [row]), params).items():
                    error = np.abs(alone - together[name][[row]]).max()
                    if not error <= 1e-4 * np.abs(alone).max() < np.inf:  # NaN fails too
                        return False
        return True

    def _specs(self, shapes: Mapping[str, Any]) -> list[Any]:
        return [jax.ShapeDtypeStruct(shapes[name], x.dtype) for name, x in self.examples.items()]

    def __call__(self, inputs: Arrays, params: Any = None) -> Arrays:
        """With no shortcut in products, such as a GPU takes by default."""
        with jax.default_matmul_precision("highest"):
            leaves = [inputs[name] for name in self.examples]
            results = self._compiled(self.params if params is None else params, leaves)
        return {
            name: np.asarray(result, np.float32)
            for name, result in zip(self.output_names, results, strict=True)
        }
