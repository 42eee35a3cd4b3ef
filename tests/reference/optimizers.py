"""The optimiser state in MuscleMimic's checkpoints, which inference must pass over."""

from typing import Any, Literal

import jax
import numpy as np
import optax

from reference.model import Tree


def trained_state(name: Literal["adamw", "muon"], params: Tree) -> Any:
    """optax's own tree. Its moments are random, since zeros would compress to nothing."""
    rate = optax.linear_schedule(4e-4, 0, 1000)
    update = optax.adamw(4e-4) if name == "adamw" else optax.contrib.muon(rate)
    optimizer = optax.apply_if_finite(optax.chain(optax.clip_by_global_norm(1), update), 10**7)
    rng = np.random.default_rng(0)
    return jax.tree.map(
        lambda leaf: np.asarray(1e-3 * rng.random(leaf.shape)).astype(leaf.dtype),
        jax.eval_shape(optimizer.init, params),
    )
