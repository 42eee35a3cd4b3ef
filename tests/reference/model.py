"""What every reference model offers, and random weights for it."""

import functools
import json
import math
import pathlib
from collections.abc import Callable, Mapping
from typing import Any, ClassVar, NamedTuple

import flax.linen as nn
import jax
import numpy as np
import numpy.typing as npt
import orbax.checkpoint as ocp
from flax.traverse_util import flatten_dict, unflatten_dict

Tree = dict[str, Any]
Arrays = dict[str, npt.NDArray[Any]]
Outputs = dict[str, jax.Array]

ACTIVATIONS: dict[str, Callable[[jax.Array], jax.Array]] = {
    name: getattr(jax.nn, name)
    for name in (
        "silu", "swish", "tanh", "sigmoid", "relu", "elu", "gelu", "leaky_relu", "softplus", "selu",
        "mish",
    )
}  # fmt: skip


def normal(rng: np.random.Generator, shape: tuple[int, ...]) -> npt.NDArray[Any]:
    return rng.normal(size=shape).astype(np.float32)


def flags(rng: np.random.Generator, shape: tuple[int, ...]) -> npt.NDArray[Any]:
    return (rng.random(shape) < 0.3).astype(np.float32)


class Input(NamedTuple):
    shape: tuple[int, ...]
    required: bool = True
    draw: Callable[[np.random.Generator, tuple[int, ...]], npt.NDArray[Any]] = normal


class Model(nn.Module):
    """A family at given sizes and settings. Each entry is a method that returns named outputs."""

    family: ClassVar[str]
    entries: ClassVar[tuple[str, ...]] = ("act", "value")
    covering_entries: ClassVar[tuple[str, ...]] = ()  # Where fewer entries read every weight.

    def inputs(self, entry: str, batch: int, time: int) -> dict[str, Input]:
        raise NotImplementedError

    def saved_settings(self) -> dict[str, object]:
        """The settings that the configuration file records, by their names for `--set`."""
        raise NotImplementedError

    def unsaved_settings(self) -> dict[str, object]:
        """The settings that only `--set` can give."""
        return {}

    def save(self, weights: Tree, run: pathlib.Path, *, with_config: bool = True) -> pathlib.Path:
        """Writes a checkpoint under `run` as the original trainer does, and returns its folder."""
        raise NotImplementedError

    def saved_path(self, path: tuple[str, ...]) -> tuple[str, ...]:
        """Where the checkpoint's tree keeps the leaf that Flax knows by `path`."""
        return path

    def entries_to_cover(self) -> tuple[str, ...]:
        return self.covering_entries or self.entries

    def fan_in(self, path: tuple[str, ...], shape: tuple[int, ...]) -> int | None:
        """How many products are summed for each output, if the leaf is a matrix."""
        if path[-1] != "kernel":
            return None
        return shape[0] if path[-2] in ("query", "key", "value") else math.prod(shape[:-1])


def saved_tree(model: Model, weights: Tree) -> Tree:
    leaves = flatten_dict(weights)
    return dict(unflatten_dict({model.saved_path(path): leaf for path, leaf in leaves.items()}))


def save_step(run: pathlib.Path, step: int, tree: Tree) -> pathlib.Path:
    """Writes `run/step/default`, as a trainer with a CheckpointManager does."""
    options = ocp.CheckpointManagerOptions(enable_async_checkpointing=False)
    with ocp.CheckpointManager(run.resolve(), options=options) as manager:
        manager.save(step, args=ocp.args.StandardSave(jax.device_put(tree)))
    return run.resolve() / str(step)


def set_flags(settings: Mapping[str, object]) -> list[str]:
    """The words that give `settings` on motoric's command line."""
    texts = {k: v if isinstance(v, str) else json.dumps(v) for k, v in settings.items()}
    return [word for name, text in texts.items() for word in ("--set", f"{name}={text}")]


def entry_function(model: Model, entry: str) -> Callable[[Tree, Arrays], Outputs]:
    def call(weights: Tree, inputs: dict[str, Any]) -> Any:
        return model.apply(weights, **inputs, method=entry)

    return call


def random_inputs(model: Model, entry: str, batch: int = 1, time: int = 1, seed: int = 0) -> Arrays:
    """Every input of the entry, the optional ones too."""
    rng = np.random.default_rng(seed)
    ports = model.inputs(entry, batch, time)
    return {name: port.draw(rng, port.shape) for name, port in ports.items()}


def weight_shapes(model: Model, entry: str, inputs: Arrays) -> dict[tuple[str, ...], Any]:
    """The path and the shape of each leaf that the entry reads when it is given `inputs`."""
    initialise = functools.partial(model.init, method=entry)
    return dict(flatten_dict(jax.eval_shape(initialise, jax.random.key(0), **inputs)))


def weights_read(model: Model, entry: str, weights: Tree, inputs: Arrays) -> Tree:
    leaves = flatten_dict(weights)
    return dict(unflatten_dict({p: leaves[p] for p in weight_shapes(model, entry, inputs)}))


def random_weights(model: Model, seed: int = 0) -> Tree:
    """Weights for all entries. Unlike an initialiser's zeros and ones, they hide no mistake."""
    shapes: dict[tuple[str, ...], Any] = {}
    for entry in model.entries_to_cover():
        shapes |= weight_shapes(model, entry, random_inputs(model, entry))
    rng = np.random.default_rng(seed)
    leaves = {p: _random_leaf(model, p, leaf.shape, rng) for p, leaf in sorted(shapes.items())}
    return dict(unflatten_dict(leaves))


def _random_leaf(
    model: Model, path: tuple[str, ...], shape: tuple[int, ...], rng: np.random.Generator
) -> npt.NDArray[np.float32]:
    """Scaled by the leaf's role, so that activations stay near unit size at any depth."""
    uniform = rng.uniform(-1, 1, shape)
    if fan_in := model.fan_in(path, shape):
        values = uniform * math.sqrt(3 / fan_in)
    elif {"scale", "var", "std"} & set(path):
        values = 1 + 0.5 * uniform
    elif path[-1] == "count":
        values = np.full(shape, 4e7)
    else:
        values = 0.5 * uniform
    return np.asarray(values, np.float32)
