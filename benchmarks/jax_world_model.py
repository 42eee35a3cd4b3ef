"""The world model's loss in JAX, with attention dropout, written to be fast on a CPU."""

import functools
import math
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import optax

from jax_layers import as_one_product, faster
from reference.model import Arrays, Tree
from reference.world_model.blocks import Attention, Memory
from reference.world_model.loss import loss, random_batch
from reference.world_model.network import STACKS, WorldModel
from step_rows import WorldModelStep

Masks = dict[tuple[str, ...], Any]  # dropout's factors, by the path of their attention


def find_masks(model: WorldModel, batch: Arrays) -> Masks:
    """motoric numbers them in the order in which its loss comes to the attentions."""
    layers = {name: stack.layers for name, stack in zip(STACKS, model.stacks, strict=True)}
    decoder, encoder = ("attention_1", "attention_2"), ("attention",)
    order = {"dynamics": decoder, "reward": encoder, "value": encoder, "policy": decoder}
    paths = [
        (stack, "layers", str(i), name)
        for stack, names in order.items()
        for i in range(layers[stack])
        for name in names
    ]
    numbers = sorted(int(name.split("/")[1]) for name in batch if name.startswith("dropout/"))
    return {path: batch[f"dropout/{n}"] for path, n in zip(paths, numbers, strict=True)}


def with_dropout(
    masks: Masks, layer: nn.Module, x: Any, memory: Memory | None = None, causal: bool = False
) -> jax.Array | None:
    """`Attention` for the one candidate that a window has."""
    if not isinstance(layer, Attention):
        return None
    q, (k, v) = layer.query(x[:, 0]), memory or layer.remember(x[:, 0])
    logits = jnp.einsum("bihd,bjhd->bhij", q / math.sqrt(q.shape[-1]), k)
    if causal:
        logits = jnp.where(jnp.tri(x.shape[-2], dtype=bool), logits, -jnp.inf)
    weights = nn.softmax(logits) * masks[layer.path]
    return jnp.asarray(layer.out(jnp.einsum("bhij,bjhd->bihd", weights, v)))[:, None]


def loss_and_gradient(row: WorldModelStep, params: Tree, weights: Tree, batch: Arrays) -> Any:
    attention = functools.partial(with_dropout, find_masks(row.model, batch))

    @jax.value_and_grad
    def of_part(trained: Tree, windows: Arrays) -> jax.Array:
        with faster(attention, as_one_product):
            return loss(row.model, {"params": weights["params"] | trained["params"]}, windows)[0]

    def add_part(sums: Any, windows: Arrays) -> tuple[Any, None]:
        return jax.tree.map(lambda a, b: a + b / parts, sums, of_part(params, windows)), None

    windows = {name: x for name, x in batch.items() if not name.startswith("dropout/")}
    parts = row.jax_parts
    if parts == 1:
        return of_part(params, windows)
    split = {name: x.reshape(parts, -1, *x.shape[1:]) for name, x in windows.items()}
    return jax.lax.scan(add_part, (0.0, jax.tree.map(jnp.zeros_like, params)), split)[0]


def draw_minibatch(row: WorldModelStep, _: Tree) -> Arrays:
    return random_batch(row.model, row.batch)


def make_optimizer(row: WorldModelStep) -> Any:
    return optax.adam(optax.cosine_decay_schedule(row.rate, 400_000, alpha=0.5))
