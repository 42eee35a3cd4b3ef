"""The time of one training step, beside JAX and the machine's limit."""

import json
import math
import pathlib
import pickle
import statistics
import sys
from collections.abc import Mapping

import numpy as np
from flax.traverse_util import flatten_dict

from jax_step import draw_minibatch
from latency import Latency, Round
from ours import BUILD, Command, Peaks, limits
from peers import Timing
from reference.model import Arrays, random_weights
from rival import KEEP_MEMORY, start_rival
from rounds import Budget
from rows import cached_checkpoint
from step_rows import StepRow

# Of the norm of a leaf's change. Muon multiplies the gradient's rounding errors by up to 500.
CHANGE_TOLERANCE = 0.02
LOSS_TOLERANCE = 1e-4


def require_same_change(
    before: Arrays, ours: Mapping[str, np.ndarray], theirs: Mapping[str, np.ndarray]
) -> None:
    for path, start in before.items():
        end = theirs[path]
        gap, change = np.linalg.norm(ours[path] - end), np.linalg.norm(end - start)
        if not gap <= CHANGE_TOLERANCE * change:
            raise SystemExit(
                f"motoric and JAX disagree on {path}: by {gap:.3g}, in a step of {change:.3g}"
            )


def measure_step(
    row: StepRow, threads: int, budget: Budget, cache: pathlib.Path, scratch: pathlib.Path
) -> Latency:
    weights = random_weights(row.model)
    work, batch = row.work(weights["params"]), draw_minibatch(row, weights)
    recipe, minibatch, job = scratch / "recipe.yaml", scratch / "minibatch.npz", scratch / "job"
    recipe.write_text(json.dumps(row.recipe()))
    np.savez(minibatch, allow_pickle=False, **batch)
    job.write_bytes(pickle.dumps((row, batch)))
    own: Command = [
        BUILD / "benchmarks/training_step",
        cached_checkpoint(row.model, cache),
        recipe,
        minibatch,
        str(threads),
    ]
    peer: Command = [sys.executable, pathlib.Path(__file__).with_name("jax_step.py"), job]
    environment = KEEP_MEMORY | {"PYTHONPATH": str(BUILD.parent / "tests")}

    with start_rival(own, {}) as ours, start_rival(peer, environment) as theirs:
        # The first step, which also touches all the memory, is checked and not timed.
        files = scratch / "ours.npz", scratch / "jax.npz"
        our_loss, jax_loss = ours(str(files[0]))["loss"], theirs(str(files[1]))["loss"]
        np.testing.assert_allclose(our_loss, jax_loss, atol=LOSS_TOLERANCE)
        with np.load(files[0]) as our_weights, np.load(files[1]) as jax_weights:
            before = flatten_dict({"params": weights["params"]}, sep="/")
            require_same_change(before, our_weights, jax_weights)

        def one_round() -> Round:
            jax_time = theirs("")["seconds"]
            earlier = limits(threads, work.weight_bytes)
            our_time = ours("")["seconds"]
            peaks = Peaks(
                *map(statistics.mean, zip(earlier, limits(threads, work.weight_bytes), strict=True))
            )
            peers = {("JAX", "donated buffers"): Timing(jax_time, jax_time)}
            return Round(Timing(our_time, our_time), peers, peaks)

        if row.optimizer == "muon":  # Its round outlasts five of any other row's.
            budget = budget._replace(fewest_rounds=math.ceil(budget.fewest_rounds / 5))
        return Latency(row, threads, work, budget.spend(one_round))
