"""The future correction module of PKU-SEC-Lab/Jetson-PI."""

import math
import pathlib
from typing import Any, ClassVar

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import numpy.typing as npt
import orbax.checkpoint as ocp

from reference.model import Input, Model, Outputs, Tree

# 2π over periods from 10⁻³ to 10³, as the original rounds them.
FREQUENCIES = np.array(
    [
        float.fromhex(text)
        for text in (
            "0x1.88b2f6p+12", "0x1.b485dap+9", "0x1.e53cbap+6", "0x1.0db1ap+4",
            "0x1.2bca7p+1", "0x1.4d3f12p-2", "0x1.726f68p-5", "0x1.9bc65ap-8",
        )
    ],
    np.float32,
)  # fmt: skip


def two_layers(x: jax.Array, name: str, inner: int, width: int) -> jax.Array:
    """The weights go to the module that calls this, as `name` followed by 1 and 2."""
    return nn.Dense(width, name=f"{name}2")(nn.silu(nn.Dense(inner, name=f"{name}1")(x)))


def delay_features(delta_t: jax.Array) -> jax.Array:
    """The angles reach 6·10⁴, so their rounding to float32 is part of the function."""
    t = jnp.maximum(delta_t, 0)[:, None]
    angles = (t.astype(np.float32) * FREQUENCIES).astype(t.dtype)
    return jnp.hstack([t, jnp.log1p(t), t * t, jnp.sin(angles), jnp.cos(angles)])


class Attention(nn.Module):
    heads: int

    @nn.compact
    def __call__(self, x: jax.Array, y: jax.Array, mask: jax.Array | None) -> jax.Array:
        """x: [batch, queries, width]; y: [batch, keys, width]; mask: [batch, keys]"""
        q, k, v = (
            nn.Dense(x.shape[-1], name=name)(z).reshape(*z.shape[:2], self.heads, -1)
            for name, z in (("w_q", x), ("w_k", y), ("w_v", y))
        )
        logits = jnp.einsum("bihc,bjhc->bhij", q, k) / math.sqrt(q.shape[-1])
        if mask is not None:
            logits = jnp.where(mask[:, None, None] != 0, logits, np.finfo(np.float32).min)
        mixed = jnp.einsum("bhij,bjhc->bihc", nn.softmax(logits), v)
        return nn.Dense(x.shape[-1], name="w_o")(mixed.reshape(x.shape))


class Block(nn.Module):
    heads: int
    ff_factor: int

    @nn.compact
    def __call__(self, x: jax.Array, mask: jax.Array | None = None) -> jax.Array:
        y, width = nn.LayerNorm(name="norm1")(x), x.shape[-1]
        x += Attention(self.heads, name="attn")(y, y, mask)
        return x + two_layers(nn.LayerNorm(name="norm2")(x), "ff", self.ff_factor * width, width)


class TokenReducer(nn.Module):
    tokens: int
    width: int
    heads: int
    ff_factor: int

    @nn.compact
    def __call__(self, hidden: jax.Array, mask: jax.Array | None) -> jax.Array:
        batch, _, hidden_width = hidden.shape
        z = hidden if hidden_width == self.width else nn.Dense(self.width, name="kv_proj")(hidden)
        queries = self.param("queries", nn.initializers.zeros, (self.tokens, self.width))
        x = Attention(self.heads, name="attn")(queries[None].repeat(batch, axis=0), z, mask)
        y: jax.Array = nn.LayerNorm(name="norm")(x)
        return y + two_layers(y, "ff", self.ff_factor * self.width, self.width)


class ActionEncoder(nn.Module):
    width: int
    summary_width: int
    heads: int
    ff_factor: int

    @nn.compact
    def __call__(self, actions: jax.Array, mask: jax.Array) -> jax.Array:
        m = mask[..., None].astype(actions.dtype)
        x = m * nn.LayerNorm(name="in_norm")(nn.silu(nn.Dense(self.width, name="in_proj")(actions)))
        x = m * Block(self.heads, self.ff_factor, name="block")(x, mask)
        n = jnp.maximum(m.sum(axis=1), 1)
        last = x[jnp.arange(len(x)), n[:, 0].astype(int) - 1]
        return nn.Dense(self.summary_width, name="out_proj")(jnp.hstack([last, x.sum(axis=1) / n]))


class VectorEncoder(nn.Module):
    width: int

    @nn.compact
    def __call__(self, x: jax.Array) -> jax.Array:
        return two_layers(x, "fc", self.width, self.width)


class FutureHead(nn.Module):
    heads: int
    ff_factor: int

    @nn.compact
    def __call__(self, tokens: jax.Array, g: jax.Array) -> tuple[jax.Array, jax.Array]:
        """The mean, and the log-variance before it is clipped."""
        width, g = tokens.shape[-1], g[:, None]
        gamma, beta = jnp.split(nn.Dense(2 * width, name="film")(g), 2, axis=-1)
        x = gamma * (tokens + nn.Dense(width, name="u_proj")(g)) + beta
        for name in "block0", "block1":
            x = Block(self.heads, self.ff_factor, name=name)(x)
        return nn.Dense(width, name="mean_head")(x), nn.Dense(width, name="logvar_head")(x)


def any_rows(rng: np.random.Generator, shape: tuple[int, ...]) -> npt.NDArray[Any]:
    """A mask under which some samples keep no row, and some keep all."""
    return (rng.random(shape) < rng.choice([0.6, 0.6, 0, 1], (shape[0], 1))).astype(np.uint8)


def first_rows(rng: np.random.Generator, shape: tuple[int, ...]) -> npt.NDArray[Any]:
    batch, rows = shape
    return (np.arange(rows) < rng.integers(0, rows + 1, (batch, 1))).astype(np.uint8)


def delays(rng: np.random.Generator, shape: tuple[int, ...]) -> npt.NDArray[Any]:
    """In tenths of a step, since a whole number leaves less to round."""
    return (rng.integers(-10, 101, shape) / 10).astype(np.float32)


class Foresight(Model):
    """The defaults are the released module's, with the head counts that it was trained with."""

    family: ClassVar[str] = "foresight"
    entries: ClassVar[tuple[str, ...]] = ("reduce", "predict")
    covering_entries: ClassVar[tuple[str, ...]] = ("predict",)

    hidden_rows: int = 968
    hidden_width: int = 2048  # There is no kv_proj where this equals `width`.
    tokens: int = 4
    width: int = 1024
    prefix_rows: int = 10
    action_size: int = 32
    action_width: int = 128
    summary_width: int = 384
    proprio_size: int = 32
    proprio_width: int = 128
    time_width: int = 128
    ff_factors: tuple[int, int, int] = (4, 4, 4)  # of the reducer, the action encoder and the head

    num_reducer_heads: int = 8
    num_future_heads: int = 8
    transformer_num_heads: int = 4
    log_var_min: float = -20
    log_var_max: float = 20

    def setup(self) -> None:
        reducer, encoder, head = self.ff_factors
        self.token_reducer = TokenReducer(self.tokens, self.width, self.num_reducer_heads, reducer)
        self.action_encoder = ActionEncoder(
            self.action_width, self.summary_width, self.transformer_num_heads, encoder
        )
        self.proprio_encoder = VectorEncoder(self.proprio_width)
        self.time_encoder = VectorEncoder(self.time_width)
        self.future_head = FutureHead(self.num_future_heads, head)

    def reduce(self, hidden: jax.Array, hidden_mask: jax.Array | None = None) -> Outputs:
        return {"tokens": self.token_reducer(hidden, hidden_mask)}

    def predict(
        self,
        hidden: jax.Array,
        proprio: jax.Array,
        action_prefix: jax.Array,
        prefix_mask: jax.Array,
        delta_t: jax.Array,
        hidden_mask: jax.Array | None = None,
    ) -> Outputs:
        tokens = self.token_reducer(hidden, hidden_mask)
        g = [
            self.action_encoder(action_prefix, prefix_mask),
            self.proprio_encoder(proprio),
            self.time_encoder(delay_features(delta_t)),
        ]
        mu, s = self.future_head(tokens, jnp.hstack(g))
        s = jnp.clip(s, self.log_var_min, self.log_var_max)
        return {"tokens": tokens, "mu": mu, "log_var": s, "confidence": -s.mean(axis=(1, 2))}

    def inputs(self, entry: str, batch: int, time: int) -> dict[str, Input]:
        scene = {
            "hidden": Input((batch, self.hidden_rows, self.hidden_width)),
            "hidden_mask": Input((batch, self.hidden_rows), required=False, draw=any_rows),
        }
        if entry == "reduce":
            return scene
        return scene | {
            "proprio": Input((batch, self.proprio_size)),
            "action_prefix": Input((batch, self.prefix_rows, self.action_size)),
            "prefix_mask": Input((batch, self.prefix_rows), draw=first_rows),
            "delta_t": Input((batch,), draw=delays),
        }

    def saved_settings(self) -> dict[str, object]:
        return {}

    def unsaved_settings(self) -> dict[str, object]:
        heads = "num_reducer_heads", "num_future_heads", "transformer_num_heads"
        return {name: getattr(self, name) for name in (*heads, "log_var_min", "log_var_max")}

    def save(self, weights: Tree, run: pathlib.Path, *, with_config: bool = True) -> pathlib.Path:
        """As released: NumPy leaves, and no configuration."""
        ocp.PyTreeCheckpointer().save(run.resolve() / "future_correction_module/params", weights)
        return run
