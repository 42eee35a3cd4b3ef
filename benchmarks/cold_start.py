"""From a new process to the first action, with the checkpoint's files in the page cache."""

import dataclasses
import pathlib
import pickle
import statistics
import sys
import time
from typing import NamedTuple

import numpy as np

from ours import Command, Ours, output_of
from reference.model import weight_shapes
from rounds import Budget
from rows import ColdRow, Row


class Cost(NamedTuple):
    seconds: float
    peak_mib: float


def typical(costs: list[Cost]) -> Cost:
    return Cost(statistics.median(c.seconds for c in costs), max(c.peak_mib for c in costs))


class Round(NamedTuple):
    ours: Cost
    jax: Cost


@dataclasses.dataclass(frozen=True)
class ColdStart:
    row: Row
    allowed_mib: int
    threads: int
    checkpoint_bytes: int
    rounds: list[Round]

    @property
    def ours(self) -> Cost:
        return typical([r.ours for r in self.rounds])

    @property
    def jax(self) -> Cost:
        return typical([r.jax for r in self.rounds])

    @property
    def speedup(self) -> float:
        return statistics.median(r.jax.seconds / r.ours.seconds for r in self.rounds)

    @property
    def verdict(self) -> str:
        if self.threads > 1:
            return "-"
        met = self.speedup >= self.row.target and self.ours.peak_mib <= self.allowed_mib
        return "met" if met else "MISSED"


def cost_of(command: Command, scratch: pathlib.Path) -> Cost:
    """A child's peak memory starts from its parent's, so GNU time stands between them."""
    report = scratch / "peak_kib"
    start = time.perf_counter()
    output_of(["time", "--format=%M", f"--output={report}", *command])
    return Cost(time.perf_counter() - start, int(report.read_text()) / 1024)


def measure_cold_start(
    cold: ColdRow, ours: Ours, threads: int, budget: Budget, scratch: pathlib.Path
) -> ColdStart:
    row, job, result = cold.row, scratch / "job.pickle", scratch / "jax.npz"
    shapes, item = weight_shapes(row.model, row.entry, row.inputs()), ours.checkpoint / cold.item
    job.write_bytes(pickle.dumps((row.model, row.entry, item, shapes, row.inputs())))
    script = pathlib.Path(__file__).with_name("jax_first_action.py")
    commands: list[Command] = [ours.run_command, [sys.executable, script, job, result]]

    def one_round() -> Round:
        return Round(*(cost_of(command, scratch) for command in commands))

    one_round()  # fills the page cache
    with np.load(result) as outputs:
        ours.require_agreement("JAX", [outputs[name] for name in sorted(outputs)])
    size = sum(file.stat().st_size for file in ours.checkpoint.rglob("*") if file.is_file())
    return ColdStart(row, cold.peak_mib, threads, size, budget.spend(one_round))
