"""Networks of no built-in family, at the sizes that robots use, for tracing and its benchmark."""

from collections.abc import Callable
from typing import Any, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx

Outputs = dict[str, Any]


class Network(NamedTuple):
    function: Callable[..., Outputs]
    params: Any
    shapes: dict[str, tuple[int, ...]]  # of the inputs, without the batch

    def inputs(self, batch: int, seed: int = 0) -> dict[str, Any]:
        rng = np.random.default_rng(seed)
        return {k: rng.normal(size=(batch, *v)).astype(np.float32) for k, v in self.shapes.items()}


def stirred(shapes: Any) -> Any:
    """Random weights of these shapes. An initialiser's zeros and ones would hide mistakes."""
    rng = np.random.default_rng(0)

    def draw(path: Any, leaf: Any) -> Any:
        if not hasattr(leaf, "shape"):
            return leaf
        uniform, name = rng.uniform(-1, 1, leaf.shape), jax.tree_util.keystr(path)
        if leaf.ndim > 1:
            fan_in = (
                leaf.shape[0]
                if any(x in name for x in ("query", "key'"))
                else np.prod(leaf.shape[:-1])
            )
            return (uniform * np.sqrt(3 / fan_in)).astype(leaf.dtype)
        is_factor = any(word in name for word in ("scale", "var", "std"))
        return np.asarray(is_factor + 0.3 * uniform).astype(leaf.dtype)

    return jax.tree.map_with_path(draw, shapes)


def of_linen(module: nn.Module, **shapes: tuple[int, ...]) -> Network:
    network = Network(module.apply, None, shapes)  # type: ignore[arg-type]
    params = jax.eval_shape(module.init, jax.random.key(0), **network.inputs(1))
    return network._replace(params=stirred(params))


def of_nnx(make: Callable[[nnx.Rngs], Any], **shapes: tuple[int, ...]) -> Network:
    structure, state = nnx.split(nnx.eval_shape(lambda: make(nnx.Rngs(0))))
    return Network(lambda own, **x: nnx.merge(structure, own)(**x), stirred(state), shapes)


class Lstm(nn.Module):
    @nn.compact
    def __call__(self, obs: jax.Array, c: jax.Array, h: jax.Array) -> Outputs:
        (c, h), x = nn.OptimizedLSTMCell(256)((c, h), nn.elu(nn.Dense(256)(obs)))
        return {"action": nn.Dense(12)(nn.elu(nn.Dense(128)(x))), "next_c": c, "next_h": h}


def gru_over_history() -> Network:
    cell, head = nn.GRUCell(128), nn.Dense(12)

    def act(params: Any, history: jax.Array) -> Outputs:
        def step(h: Any, obs: jax.Array) -> tuple[Any, None]:
            return cell.apply(params["cell"], h, obs)[0], None

        h, _ = jax.lax.scan(step, jnp.zeros((history.shape[0], 128)), history.swapaxes(0, 1))
        return {"action": jnp.tanh(jnp.asarray(head.apply(params["head"], h)))}

    key, h = jax.random.key(0), jnp.zeros(128)
    params = {"cell": cell.init(key, h, jnp.zeros(48)), "head": head.init(key, h)}
    return Network(act, stirred(params), {"history": (50, 48)})


class CausalTransformer(nn.Module):
    @nn.compact
    def __call__(self, history: jax.Array) -> Outputs:
        x = nn.Dense(128)(history) + nn.Embed(32, 128)(jnp.arange(history.shape[1]))
        mask = nn.make_causal_mask(history[..., 0])
        for _ in range(3):
            x += nn.MultiHeadDotProductAttention(4)(nn.LayerNorm()(x), mask=mask)
            x += nn.Dense(128)(nn.gelu(nn.Dense(512)(nn.LayerNorm()(x))))
        return {"action": nn.Dense(12)(nn.LayerNorm()(x))[:, -1]}


class GroupNormCnn(nn.Module):
    @nn.compact
    def __call__(self, image: jax.Array, state: jax.Array) -> Outputs:
        x = nn.relu(nn.GroupNorm(8)(nn.Conv(32, (5, 5), strides=2)(image)))
        x = nn.max_pool(x, window_shape=(3, 3), strides=(2, 2), padding="SAME")
        for width in (32, 64):
            y = nn.relu(nn.GroupNorm(8)(nn.Conv(width, (3, 3))(x)))
            x = nn.relu(nn.GroupNorm(8)(nn.Conv(width, (3, 3))(y)) + nn.Conv(width, (1, 1))(x))
            x = nn.avg_pool(x, window_shape=(2, 2), strides=(2, 2))
        x = jnp.concatenate([x.reshape(x.shape[0], -1), state], -1)
        return {"action": nn.Dense(7)(nn.silu(nn.Dense(256)(x)))}


class FilmBlock(nn.Module):
    width: int

    @nn.compact
    def __call__(self, x: jax.Array, condition: jax.Array) -> jax.Array:
        gain, shift = jnp.split(nn.Dense(2 * self.width)(jax.nn.mish(condition))[:, None], 2, -1)
        y = jax.nn.mish(nn.GroupNorm(8)(nn.Conv(self.width, (5,))(x))) * (1 + gain) + shift
        y = jax.nn.mish(nn.GroupNorm(8)(nn.Conv(self.width, (5,))(y)))
        return y + nn.Conv(self.width, (1,))(x)


class UNet(nn.Module):
    @nn.compact
    def __call__(self, x: jax.Array, time: jax.Array, obs: jax.Array) -> jax.Array:
        angles = time * jnp.exp(jnp.arange(16) / 4)
        when = nn.Dense(32)(jnp.concatenate([jnp.sin(angles), jnp.cos(angles)])[None])
        condition = jnp.concatenate([jnp.broadcast_to(when, (obs.shape[0], 32)), obs], -1)
        skip = FilmBlock(64)(x, condition)
        x = FilmBlock(128)(nn.Conv(64, (3,), strides=2)(skip), condition)
        x = nn.ConvTranspose(64, (4,), strides=(2,))(x)
        return nn.Conv(7, (1,))(FilmBlock(64)(jnp.concatenate([x, skip], -1), condition))


def unet_sampler() -> Network:
    """Ten steps of a flow."""
    unet, examples = UNet(), (jnp.zeros((1, 16, 7)), jnp.zeros(()), jnp.zeros((1, 32)))

    def sample(params: Any, obs: jax.Array, noise: jax.Array) -> Outputs:
        def step(x: jax.Array, time: jax.Array) -> tuple[jax.Array, None]:
            return x + 0.1 * jnp.asarray(unet.apply(params, x, time, obs)), None

        return {"actions": jax.lax.scan(step, noise, jnp.arange(10) / 10)[0]}

    params = stirred(jax.eval_shape(unet.init, jax.random.key(0), *examples))
    return Network(sample, params, {"obs": (32,), "noise": (16, 7)})


class MixtureOfExperts(nn.Module):
    @nn.compact
    def __call__(self, obs: jax.Array) -> Outputs:
        x = nn.elu(nn.Dense(128)(obs))
        scores, chosen = jax.lax.top_k(nn.Dense(8)(x), 2)
        gates = jnp.einsum("bk,bke->be", nn.softmax(scores), jax.nn.one_hot(chosen, 8))
        up = self.param("up", nn.initializers.zeros, (8, 128, 128))
        down = self.param("down", nn.initializers.zeros, (8, 128, 12))
        actions = jnp.einsum("beh,eha->bea", nn.gelu(jnp.einsum("bi,eih->beh", x, up)), down)
        return {"action": jnp.einsum("be,bea->ba", gates, actions)}


class NnxMlp(nnx.Module):
    def __init__(self, rngs: nnx.Rngs) -> None:
        self.first, self.norm = nnx.Linear(48, 256, rngs=rngs), nnx.LayerNorm(256, rngs=rngs)
        self.second, self.last = nnx.Linear(256, 256, rngs=rngs), nnx.Linear(256, 12, rngs=rngs)

    def __call__(self, obs: jax.Array) -> Outputs:
        x = nnx.tanh(self.norm(self.first(obs)))
        return {"action": self.last(nnx.leaky_relu(self.second(x)))}


class NnxTemporalCnn(nnx.Module):
    """Dilated causal convolutions over a history, with batch norms."""

    def __init__(self, rngs: nnx.Rngs) -> None:
        self.embed, self.head = nnx.Linear(48, 64, rngs=rngs), nnx.Linear(64, 12, rngs=rngs)
        self.convs = nnx.List(
            [nnx.Conv(64, 64, 3, padding="CAUSAL", kernel_dilation=d, rngs=rngs) for d in (1, 2, 4)]
        )
        self.norms = nnx.List(
            [nnx.BatchNorm(64, use_running_average=True, rngs=rngs) for _ in range(3)]
        )

    def __call__(self, history: jax.Array) -> Outputs:
        x = self.embed(history)
        for conv, norm in zip(self.convs, self.norms, strict=True):
            x += nnx.relu(norm(conv(x)))
        return {"action": self.head(x.mean(1))}


class NnxSetAttention(nnx.Module):
    """The robot's state attends to the objects that are there, with RMS norms and a gated layer."""

    def __init__(self, rngs: nnx.Rngs) -> None:
        self.own, self.other = nnx.Linear(32, 128, rngs=rngs), nnx.Linear(16, 128, rngs=rngs)
        self.attention = nnx.MultiHeadAttention(4, 128, decode=False, keep_rngs=False, rngs=rngs)
        self.norm = nnx.RMSNorm(128, rngs=rngs)
        self.up, self.head = nnx.Linear(128, 512, rngs=rngs), nnx.Linear(256, 7, rngs=rngs)

    def __call__(self, state: jax.Array, objects: jax.Array) -> Outputs:
        x, is_there = self.own(state)[:, None], objects[:, None, None, :, 0] > -0.5
        x += self.attention(x, nnx.gelu(self.other(objects), approximate=False), mask=is_there)
        gate, value = jnp.split(self.up(self.norm(x[:, 0])), 2, -1)
        return {"action": self.head(nnx.silu(gate) * value)}


def of_brax(kind: str) -> Network:
    """Brax's own, with its normaliser and its distribution's mode."""
    from brax.training.acme import running_statistics, specs
    from brax.training.agents.ppo import networks as ppo
    from brax.training.agents.ppo import networks_vision
    from brax.training.agents.sac import networks as sac

    shapes: dict[str, tuple[int, ...]] = {"obs": (48,)}
    options = {"action_size": 12, "preprocess_observations_fn": running_statistics.normalize}
    spec = specs.Array((48,), jnp.float32)
    if kind == "vision":
        sizes = {"state": (48,), "pixels/view_0": (64, 64, 3)}
        keys = {"policy_obs_key": "state", "value_obs_key": "state"}
        made = networks_vision.make_ppo_networks_vision(
            sizes, normalise_channels=True, **options, **keys
        )
        shapes, spec = {"obs": (48,), "pixels": (64, 64, 3)}, {"state": spec}
    elif kind == "ppo":
        made = ppo.make_ppo_networks(48, policy_hidden_layer_sizes=(512, 256, 128), **options)
    else:
        made = sac.make_sac_networks(48, **options)
    make_policy = (sac if kind == "sac" else ppo).make_inference_fn(made)

    def act(params: Any, obs: jax.Array, pixels: jax.Array | None = None) -> Outputs:
        seen = obs if pixels is None else {"state": obs, "pixels/view_0": pixels}
        return {"action": make_policy(params, deterministic=True)(seen, jax.random.key(0))[0]}

    params = (running_statistics.init_state(spec), made.policy_network.init(jax.random.key(0)))
    return Network(act, stirred(params), shapes)


FLAX_NETWORKS: dict[str, Callable[[], Network]] = {
    "LSTM": lambda: of_linen(Lstm(), obs=(48,), c=(256,), h=(256,)),
    "GRU over a history": gru_over_history,
    "causal transformer": lambda: of_linen(CausalTransformer(), history=(16, 48)),
    "CNN with group norm": lambda: of_linen(GroupNormCnn(), image=(64, 64, 3), state=(16,)),
    "FiLM U-Net, 10 steps": unet_sampler,
    "mixture of experts": lambda: of_linen(MixtureOfExperts(), obs=(48,)),
    "NNX MLP": lambda: of_nnx(NnxMlp, obs=(48,)),
    "NNX temporal CNN": lambda: of_nnx(NnxTemporalCnn, history=(32, 48)),
    "NNX set attention": lambda: of_nnx(NnxSetAttention, state=(32,), objects=(24, 16)),
}
BRAX_NETWORKS: dict[str, Callable[[], Network]] = {
    "Brax PPO": lambda: of_brax("ppo"),
    "Brax SAC": lambda: of_brax("sac"),
    "Brax vision": lambda: of_brax("vision"),
}
