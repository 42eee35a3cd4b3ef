"""Real-time chunking, after Black, Galliker and Levine (arXiv 2506.07339)."""

import functools
from collections.abc import Callable

import jax

Velocity = Callable[[jax.Array, float], jax.Array]


def guided_flow(
    velocity: Velocity, noise: jax.Array, target: jax.Array, weights: jax.Array, steps: int
) -> jax.Array:
    """Euler's method, from the noise at τ = 0 to actions at 1."""

    def estimate(x: jax.Array, tau: float) -> tuple[jax.Array, jax.Array]:
        u = velocity(x, tau)
        return x + (1 - tau) * u, u

    x = noise
    for tau in (k / steps for k in range(steps)):
        clean, pull_back, u = jax.vjp(functools.partial(estimate, tau=tau), x, has_aux=True)
        gain = min(5, (tau**2 + (1 - tau) ** 2) / (tau * (1 - tau))) if tau else 5
        x += (u + gain * pull_back(weights[..., None] * (target - clean))[0]) / steps
    return x
