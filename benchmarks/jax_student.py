"""The student's loss in JAX, written to be fast on a CPU."""

import functools
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np

from jax_layers import as_one_product, faster, kernel_and_bias
from reference.distill import EncoderBlock, MlpBlock, Sizes, student_loss, student_optimizer
from reference.model import Arrays, Tree, normal, random_inputs
from step_rows import StudentStep


def class_token_alone(sizes: Sizes, block: nn.Module, *args: Any, **_: Any) -> jax.Array | None:
    """Only the first token leaves the last block."""
    if not isinstance(block, EncoderBlock) or block.name != f"EncoderBlock_{sizes.blocks - 1}":
        return None

    def apply(name: str, layer: nn.Module, *inputs: jax.Array) -> Any:
        return layer.apply({"params": block.get_variable("params", name)}, *inputs)

    norm, mlp = nn.LayerNorm(parent=None), MlpBlock(block.mlp_width, parent=None)
    attention = nn.MultiHeadDotProductAttention(block.heads, parent=None)
    normed = apply("LayerNorm_0", norm, args[0])
    x = args[0][:, :1] + apply("SelfAttention_0", attention, normed[:, :1], normed)
    return jnp.add(x, apply("MlpBlock_0", mlp, apply("LayerNorm_1", norm, x)))


def embeddings_once(sizes: Sizes, conv: nn.Module, *args: Any, **_: Any) -> jax.Array | None:
    """All but the actions' channels of the flow's first convolution are the same in each row."""
    if conv.path[-2:] != ("UNet1D_0", "Conv_0"):
        return None
    x, (kernel, bias) = args[0], kernel_and_bias(conv)
    actions, rows = sizes.action_size, x.shape[1]
    padded = jnp.pad(x[..., :actions], ((0, 0), (1, 1), (0, 0)))
    windows = jnp.concatenate([padded[:, tap : tap + rows] for tap in range(3)], axis=-1)
    own = windows @ kernel[:, :actions].reshape(3 * actions, -1) + bias
    taps = jnp.einsum("bc,kco->kbo", x[:, 0, actions:], kernel[:, actions:])
    before, at, after = taps[:, :, None]
    row = np.arange(rows)[:, None]
    return jnp.asarray(own + (row > 0) * before + at + (row < rows - 1) * after)


def loss_and_gradient(row: StudentStep, params: Tree, _: Tree, batch: Arrays) -> Any:
    savings = (functools.partial(f, row.model.sizes) for f in (class_token_alone, embeddings_once))
    with faster(*savings, as_one_product):
        return jax.value_and_grad(lambda w: student_loss(row.model, w, batch)[0])(params)


def draw_minibatch(row: StudentStep, _: Tree) -> Arrays:
    rng, batch = np.random.default_rng(1), random_inputs(row.model, "denoise", row.batch)
    return batch | {
        "privileged": normal(rng, (row.batch, row.model.sizes.privileged_size)),
        "noise": normal(rng, batch["actions"].shape),
        "time": rng.random((row.batch, 1), np.float32),
    }


def make_optimizer(_: StudentStep) -> Any:
    return student_optimizer()
