"""The layers that the world model is made of, under the names that Flax NNX gave them."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp

Memory = tuple[jax.Array, jax.Array]  # keys and values, each [..., rows, heads, head width]


def table(module: nn.Module, name: str, *shape: int) -> jax.Array:
    return module.param(name, nn.initializers.zeros, shape)


class Numbered(nn.Module):
    """A list of modules, whose weights lie under "0", "1" and so on."""

    count: int
    make: Callable[[int], nn.Module]

    def setup(self) -> None:
        for i in range(self.count):
            setattr(self, str(i), self.make(i))

    def __iter__(self) -> Iterator[Any]:
        return (getattr(self, str(i)) for i in range(self.count))


class Chain(nn.Module):
    """`count` layers, with a GELU between each two."""

    count: int
    make: Callable[[int], nn.Module]

    def setup(self) -> None:
        self.layers = Numbered(self.count - 1, self.make)
        self.output_layer = self.make(self.count - 1)

    def __call__(self, x: jax.Array) -> jax.Array:
        for layer in self.layers:
            x = nn.gelu(layer(x))
        return jnp.asarray(self.output_layer(x))


def mlp(widths: Sequence[int], name: str | None = None) -> Chain:
    return Chain(len(widths), lambda i: nn.Dense(widths[i]), name=name)


class Embed(nn.Module):
    widths: tuple[int, ...]

    @nn.compact
    def __call__(self, x: jax.Array) -> jax.Array:
        return mlp(self.widths, "enc")(x) + table(self, "pos_emb", x.shape[-2], self.widths[-1])


class Scaler(nn.Module):
    size: int

    def setup(self) -> None:
        self.mean, self.std = table(self, "mean", self.size), table(self, "std", self.size)

    def __call__(self, x: jax.Array) -> jax.Array:
        return (x - self.mean) / (self.std + 1e-8)

    def undo(self, y: jax.Array) -> jax.Array:
        return y * self.std + self.mean


class Attention(nn.Module):
    width: int
    heads: int

    def setup(self) -> None:
        split = self.heads, self.width // self.heads
        self.query, self.key, self.value = (nn.DenseGeneral(split) for _ in range(3))
        self.out = nn.DenseGeneral(self.width, axis=(-2, -1))

    def remember(self, rows: jax.Array) -> Memory:
        return self.key(rows), self.value(rows)

    def __call__(
        self, x: jax.Array, memory: Memory | None = None, causal: bool = False
    ) -> jax.Array:
        """x: [batch, candidates, rows, width]. A sample's candidates share its `memory`."""
        q, (k, v) = self.query(x), memory or self.remember(x)
        keys = "bjhd" if memory else "bnjhd"
        logits = jnp.einsum(f"bnihd,{keys}->bnhij", q / math.sqrt(q.shape[-1]), k)
        if causal:
            logits = jnp.where(jnp.tri(x.shape[-2], dtype=bool), logits, -jnp.inf)
        return self.out(jnp.einsum(f"bnhij,{keys}->bnihd", nn.softmax(logits), v))


class Stack(NamedTuple):
    layers: int
    heads: int
    mask: str  # causal or none
    mlp_factor: int = 4


class EncoderLayer(nn.Module):
    width: int
    stack: Stack

    @nn.compact
    def __call__(self, x: jax.Array) -> jax.Array:
        attention = Attention(self.width, self.stack.heads, name="attention")
        dense_proj = mlp((self.stack.mlp_factor * self.width, self.width), "dense_proj")
        x = nn.LayerNorm(name="layernorm_1")(x + attention(x, causal=self.stack.mask == "causal"))
        x = nn.LayerNorm(name="layernorm_2")(x + dense_proj(x))
        return x


class DecoderLayer(nn.Module):
    width: int
    stack: Stack

    def setup(self) -> None:
        self.attention_1 = Attention(self.width, self.stack.heads)
        self.attention_2 = Attention(self.width, self.stack.heads)
        self.dense_proj = mlp((self.stack.mlp_factor * self.width, self.width))
        self.layernorm_1, self.layernorm_2, self.layernorm_3 = (nn.LayerNorm() for _ in range(3))

    def __call__(self, x: jax.Array, context: Memory) -> jax.Array:
        x = self.layernorm_1(x + self.attention_1(x, causal=self.stack.mask == "causal"))
        x = self.layernorm_2(x + self.attention_2(x, context))
        x = self.layernorm_3(x + self.dense_proj(x))
        return x


class TransformerEncoder(nn.Module):
    width: int
    stack: Stack

    @nn.compact
    def __call__(self, x: jax.Array) -> jax.Array:
        count = self.stack.layers
        for layer in Numbered(count, lambda _: EncoderLayer(self.width, self.stack), name="layers"):
            x = layer(x)
        return x


class TransformerDecoder(nn.Module):
    width: int
    stack: Stack

    def setup(self) -> None:
        self.layers = Numbered(self.stack.layers, lambda _: DecoderLayer(self.width, self.stack))

    def remember(self, context: jax.Array) -> list[Memory]:
        return [layer.attention_2.remember(context) for layer in self.layers]

    def __call__(self, x: jax.Array, memories: list[Memory]) -> jax.Array:
        for layer, memory in zip(self.layers, memories, strict=True):
            x = layer(x, memory)
        return x
