"""MuscleMimic's PPO loss in JAX, written to be fast on a CPU."""

import functools
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax

from reference.model import Arrays, Tree, flags, normal
from reference.musclemimic import MuscleMimic
from reference.recurrent_ppo import RecurrentPPO
from step_rows import NEWTON_SCHULZ_STEPS, PpoStep


@nn.compact
def _unroll(model: RecurrentPPO, obs: jax.Array, hidden: jax.Array, reset: jax.Array) -> jax.Array:
    """The means of `RecurrentPPO.unroll`, with only the hidden state's products in the loop."""
    sequences, steps = reset.shape
    x = model.features(obs.swapaxes(0, 1).reshape(steps * sequences, -1), None)
    e = model.f(model.dense_norm(x, model.embedding_size, "actor_rnn_input", "actor_rnn_input_ln"))
    cell = model.variables["params"]["actor_rnn"]["cell"]
    gates = [e @ cell[name]["kernel"] + cell[name]["bias"] for name in ("ir", "iz", "in")]

    def turn(h: jax.Array, now: list[jax.Array]) -> tuple[jax.Array, jax.Array]:
        restarts, ir, iz, i_n = now
        h = jnp.where(restarts[:, None] != 0, 0, h)
        r = nn.sigmoid(ir + h @ cell["hr"]["kernel"])
        z = nn.sigmoid(iz + h @ cell["hz"]["kernel"])
        n = jnp.tanh(i_n + r * (h @ cell["hn"]["kernel"] + cell["hn"]["bias"]))
        h = (1 - z) * n + z * h
        return h, h

    _, y = jax.lax.scan(turn, hidden, [reset.T, *(g.reshape(steps, sequences, -1) for g in gates)])
    mean = model.tower(y.reshape(len(x), -1), "actor", model.actor_widths, model.action_size)
    return mean.reshape(steps, sequences, -1).swapaxes(0, 1).reshape(len(x), -1)


class Unrolled(RecurrentPPO):
    means = _unroll


def predict(model: MuscleMimic, weights: Tree, batch: Arrays) -> tuple[jax.Array, jax.Array]:
    """Each sample's mean action and value."""
    obs = batch["obs"].reshape(-1, model.observation_size)
    value: Any = model.apply(weights, obs, method="value")
    if isinstance(model, RecurrentPPO):
        sizes = ("embedding_size", "hidden_size", "actor_widths", "action_size")
        unrolled = Unrolled(**{name: getattr(model, name) for name in sizes})
        mean: Any = unrolled.apply(
            weights, batch["obs"], batch["hidden"], batch["reset"], method="means"
        )
        return mean, value["value"]
    outputs: Any = model.apply(weights, obs, method="act")
    return outputs["action"], value["value"]


def log_density(action: Any, mean: jax.Array, log_std: jax.Array) -> jax.Array:
    squares = jnp.sum(jnp.square((action - mean) / jnp.exp(log_std)), axis=-1)
    return -0.5 * squares - jnp.sum(log_std + 0.5 * np.log(2 * np.pi))


def loss(row: PpoStep, params: Tree, statistics: Tree, batch: Arrays) -> jax.Array:
    mean, value = predict(row.model, {"params": params, "run_stats": statistics}, batch)
    ratio = jnp.exp(log_density(batch["action"], mean, params["log_std"]) - batch["old_log_prob"])
    advantage = (batch["advantage"] - batch["advantage"].mean()) / (batch["advantage"].std() + 1e-8)
    gain = jnp.minimum(ratio * advantage, jnp.clip(ratio, 1 - row.clip, 1 + row.clip) * advantage)
    held = batch["old_value"] + jnp.clip(value - batch["old_value"], -row.clip, row.clip)
    error = jnp.maximum(jnp.square(value - batch["target"]), jnp.square(held - batch["target"]))
    entropy = jnp.sum(params["log_std"] + 0.5 + 0.5 * np.log(2 * np.pi))
    return -gain.mean() + row.value_weight * 0.5 * error.mean() - row.entropy_weight * entropy


def loss_and_gradient(row: PpoStep, params: Tree, weights: Tree, batch: Arrays) -> Any:
    return jax.value_and_grad(lambda w: loss(row, w["params"], weights["run_stats"], batch))(params)


def draw_minibatch(row: PpoStep, weights: Tree) -> Arrays:
    """As from a slightly older policy. Some samples are clipped, but none is so near the edge that
    rounding would decide.
    """
    rng, model, size = np.random.default_rng(0), row.model, row.sequences * row.steps
    batch = {"obs": normal(rng, (row.sequences, row.steps, model.observation_size))}
    if isinstance(model, RecurrentPPO):
        batch["hidden"] = np.tanh(normal(rng, (row.sequences, model.hidden_size)))
        batch["reset"] = flags(rng, (row.sequences, row.steps))
    mean, value = jax.jit(functools.partial(predict, model))(weights, batch)
    log_std = weights["params"]["log_std"]
    action = mean + np.exp(log_std) * normal(rng, mean.shape)
    offsets = row.clip * rng.choice([-2, -0.5, 0, 0.5, 2], (2, size))
    drawn = {
        "action": action,
        "old_log_prob": log_density(action, mean, log_std) + offsets[0],
        "old_value": value + offsets[1],
        "target": value + normal(rng, (size,)),
        "advantage": normal(rng, (size,)),
    }
    return batch | {name: np.asarray(array, np.float32) for name, array in drawn.items()}


def make_optimizer(row: PpoStep) -> Any:
    if row.optimizer == "muon":
        update = optax.contrib.muon(row.rate, ns_steps=NEWTON_SCHULZ_STEPS)
    else:
        update = optax.adamw(row.rate, eps=1e-5, weight_decay=0)
    return optax.chain(optax.clip_by_global_norm(row.max_gradient_norm), update)
