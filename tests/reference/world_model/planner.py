"""Model-predictive path integral control, for any function that scores action sequences."""

import math
from typing import NamedTuple

import jax
import jax.numpy as jnp


class Search(NamedTuple):
    """A Gaussian over sequences, each [batch, horizon, actions]."""

    mean: jax.Array
    std: jax.Array


class Planner(NamedTuple):
    """The fields are motoric's settings. The defaults are the quadruped's."""

    num_samples: int = 450
    mixture_coef: float = 0.05
    iterations: int = 8
    num_elites: int = 64
    init_std: float = 2.0
    min_std: float = 0.05
    base_act_std: float = 0.05
    temperature: float = 0.25
    momentum: float = 0.0
    discount: float = 0.99
    delay: int = 1
    warm_start: str = "tail"

    @property
    def num_priors(self) -> int:
        return math.floor(self.num_samples * self.mixture_coef)

    def start(self, last_plan: jax.Array) -> Search:
        horizon = last_plan.shape[1]
        kept = last_plan[:, horizon - self.delay if self.warm_start == "tail" else self.delay :]
        mean = jnp.zeros_like(last_plan).at[:, : kept.shape[1]].set(kept)
        return Search(mean, jnp.full_like(mean, self.init_std))

    def returns(self, rewards: jax.Array, values: jax.Array) -> jax.Array:
        """Σ γ^i·reward_i + γ^(T+1)·(last value). The original has T+1 where its paper has T."""
        horizon = rewards.shape[-1]
        discounts = jnp.asarray([self.discount**i for i in range(horizon)])
        return rewards @ discounts + self.discount ** (horizon + 1) * values[..., -1]

    def refit(self, search: Search, candidates: jax.Array, returns: jax.Array) -> Search:
        """candidates: [batch, n, horizon, actions]; returns: [batch, n]"""
        best, indices = jax.lax.top_k(returns, self.num_elites)
        elites = jnp.take_along_axis(candidates, indices[..., None, None], axis=1)
        w = jax.nn.softmax(self.temperature * best)[..., None, None]
        m = (w * elites).sum(axis=1)
        std = jnp.sqrt((w * (elites - m[:, None]) ** 2).sum(axis=1))
        mean = self.momentum * search.mean + (1 - self.momentum) * m
        return Search(mean, jnp.maximum(std, self.min_std))


MANIPULATION_PLANNER = Planner(
    num_samples=250, mixture_coef=0.4, iterations=3, init_std=1.0, base_act_std=0.1, temperature=0.4
)
