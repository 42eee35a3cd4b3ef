"""The loss that pre-trains and adapts the world model, with batch norm on its stored statistics."""

from collections.abc import Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from reference.model import Arrays, Outputs, Tree, flags, normal, random_inputs
from reference.world_model.network import WorldModel
from reference.world_model.sensors import HeightMap

PRETRAINING = {"latent_dynamics": 1.0, "reward": 1.0, "value": 1.0, "action": 4.0}


def squared_errors(model: WorldModel, batch: Outputs) -> Outputs:
    """Each term's mean, in scaled units. It is a method for `model.apply`."""
    observed = ("proprio_obs_hist", "acts_hist", "extero_obs", "fut_cmds")
    now = model.present(**{name: batch[name] for name in observed if name in batch})
    future = model.imagine(now, batch["fut_acts"][:, None])

    def step_by_step(x: jax.Array) -> jax.Array:
        return x.reshape(-1, *x.shape[2:])

    proprio = model.scaler["proprio_obs"](step_by_step(batch["label_proprio_obs"]))
    extero: Any = None if model.sensor is None else step_by_step(batch["label_extero_obs"])
    if isinstance(model.sensor, HeightMap):
        extero = model.scaler["extero_obs"](extero)
    targets = jax.lax.stop_gradient(model.encoder.observe(proprio, extero)["latent"])

    def error(signal: str, predicted: jax.Array) -> jax.Array:
        return (predicted - batch[f"label_{signal}"]) / model.scaler[signal].std

    is_experts = jnp.cumprod(batch["label_exp_pol_flags"].astype(jnp.float32), axis=1)
    errors = {
        "latent_dynamics": step_by_step(future["latents"][:, 0]) - targets,
        "reward": error("rewards", future["rewards"][:, 0]),
        "value": error("values", future["values"][:, 0]),
        "action": error("actions", now.policy) * is_experts[..., None],
    }
    return {name: jnp.mean(x**2) for name, x in errors.items()}


def loss(
    model: WorldModel, weights: Tree, batch: Arrays, factors: Mapping[str, float] = PRETRAINING
) -> tuple[jax.Array, Outputs]:
    """The total, and each weighted term."""
    means: Any = model.apply(weights, batch, method=squared_errors)
    terms = {name: factor * means[name] for name, factor in factors.items()}
    return jnp.asarray(sum(terms.values())), terms


def random_batch(model: WorldModel, size: int, seed: int = 0) -> Arrays:
    rng = np.random.default_rng(seed)
    steps = size, model.horizon
    batch = random_inputs(model, "predict", size, seed=seed)
    batch["fut_acts"] = batch["fut_acts"][:, 0]
    if extero := model.inputs("encode", size, 1).get("extero_obs"):
        batch["label_extero_obs"] = extero.draw(rng, (*steps, *extero.shape[1:]))
    return batch | {
        "label_proprio_obs": normal(rng, (*steps, model.proprio_size)),
        "label_actions": normal(rng, (*steps, model.action_size)),
        "label_rewards": normal(rng, steps),
        "label_values": normal(rng, steps),
        "label_exp_pol_flags": 1 - flags(rng, steps),
    }
