"""A training step in JAX and optax: the loss, its gradient and the optimiser, as one function."""

import json
import pathlib
import pickle
import sys
import time
from collections.abc import Callable
from types import ModuleType
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax

import jax_ppo
import jax_student
import jax_world_model
from reference.model import Arrays, Tree, random_weights
from step_rows import PpoStep, StepRow, StudentStep, WorldModelStep, saved_leaves

# Each has `draw_minibatch(row, weights)`, `loss_and_gradient(row, trained, weights, batch)` and
# `make_optimizer(row)`.
LEARNERS: dict[type, ModuleType] = {
    PpoStep: jax_ppo,
    StudentStep: jax_student,
    WorldModelStep: jax_world_model,
}


def stepper(row: StepRow, weights: Tree, batch: Arrays) -> Callable[[str], dict[str, float]]:
    """Compiles a step, which answers as training_step.cc does."""
    learner = LEARNERS[type(row)]
    optimizer = optax.apply_if_finite(learner.make_optimizer(row), 10**7)

    def step(params: Tree, state: Any, others: Tree, batch: Arrays) -> Any:
        value, gradient = learner.loss_and_gradient(row, params, others, batch)
        updates, state = optimizer.update(gradient, state, params)
        return optax.apply_updates(params, updates), state, value

    params, *given = jax.tree.map(jnp.array, (row.trained(weights), weights, batch))
    state = jax.jit(optimizer.init)(params)
    compiled = jax.jit(step, donate_argnums=(0, 1)).lower(params, state, *given).compile()

    def take(weights_file: str) -> dict[str, float]:
        nonlocal params, state
        start = time.perf_counter()
        params, state, value = jax.block_until_ready(compiled(params, state, *given))
        seconds = time.perf_counter() - start
        if not state.last_finite:
            raise SystemExit("JAX's gradient is not finite, so the step was skipped")
        if weights_file:
            np.savez(weights_file, allow_pickle=False, **saved_leaves(row, params))
        return {"seconds": seconds, "loss": float(value)}

    return take


def main() -> None:
    """usage: jax_step.py JOB, a pickle of the row and the minibatch"""
    jax.config.update("jax_platforms", "cpu")
    jax.config.update("jax_cpu_enable_async_dispatch", False)
    row, batch = pickle.loads(pathlib.Path(sys.argv[1]).read_bytes())
    take = stepper(row, random_weights(row.model), batch)
    for line in sys.stdin:
        print(json.dumps(take(line.rstrip("\n"))), flush=True)


if __name__ == "__main__":
    main()
