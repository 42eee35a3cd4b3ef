"""The time of one training step, beside JAX and the machine's limit."""

import contextlib
import json
import math
import pathlib
import pickle
import statistics
import sys
from collections.abc import Mapping

import numpy as np

from jax_step import LEARNERS
from latency import Latency, Round
from ours import BUILD, Command, Peaks, limits
from peers import Timing
from reference.model import Arrays, random_weights
from rival import KEEP_MEMORY, start_rival
from rounds import Budget
from rows import cached_checkpoint
from step_rows import PpoStep, StepRow, saved_leaves

# Of the norm of a leaf's change. Muon multiplies the gradient's rounding errors by up to 500.
CHANGE_TOLERANCE = 0.02
LOSS_TOLERANCE = 1e-4


def require_same_change(
    before: Arrays, ours: Mapping[str, np.ndarray], theirs: Mapping[str, np.ndarray]
) -> None:
    for path, start in before.items():
        # A softmax ignores it, so its gradient is only rounding, which Adam magnifies.
        if path.endswith("/key/bias"):
            continue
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
    work, batch = row.work(weights["params"]), LEARNERS[type(row)].draw_minibatch(row, weights)
    recipe, minibatch, job = scratch / "recipe.yaml", scratch / "minibatch.npz", scratch / "job"
    recipe.write_text(json.dumps(row.recipe()))
    np.savez(minibatch, allow_pickle=False, **batch)
    own: Command = [
        BUILD / "benchmarks/training_step",
        cached_checkpoint(row.model, cache),
        recipe,
        minibatch,
        str(threads),
    ]
    peer: Command = [sys.executable, pathlib.Path(__file__).with_name("jax_step.py"), job]
    environment = KEEP_MEMORY | {"PYTHONPATH": str(BUILD.parent / "tests")}

    with contextlib.ExitStack() as stack:
        # The first step, which also touches all the memory, is checked and not timed.
        ours = stack.enter_context(start_rival(own, {}))
        our_loss = ours(str(scratch / "ours.npz"))["loss"]
        our_arrays = stack.enter_context(np.load(scratch / "ours.npz"))
        batch |= {name: our_arrays[name] for name in our_arrays if name.startswith("dropout/")}
        job.write_bytes(pickle.dumps((row, batch)))
        theirs = stack.enter_context(start_rival(peer, environment))
        jax_loss = theirs(str(scratch / "jax.npz"))["loss"]
        np.testing.assert_allclose(our_loss, jax_loss, atol=LOSS_TOLERANCE)
        jax_arrays = stack.enter_context(np.load(scratch / "jax.npz"))
        require_same_change(saved_leaves(row, row.trained(weights)), our_arrays, jax_arrays)

        def one_round() -> Round:
            jax_time = theirs("")["seconds"]
            earlier = limits(threads, work.weight_bytes)
            our_time = ours("")["seconds"]
            peaks = Peaks(
                *map(statistics.mean, zip(earlier, limits(threads, work.weight_bytes), strict=True))
            )
            peers = {("JAX", "donated buffers"): Timing(jax_time, jax_time)}
            return Round(Timing(our_time, our_time), peers, peaks)

        # A round of Muon outlasts five of any other row's.
        if isinstance(row, PpoStep) and row.optimizer == "muon":
            budget = budget._replace(fewest_rounds=math.ceil(budget.fewest_rounds / 5))
        return Latency(row, threads, work, budget.spend(one_round))
