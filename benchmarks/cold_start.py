"""From a new process to the first action, with the checkpoint's files in the page cache."""

import dataclasses
import pathlib
import pickle
import statistics
import sys
import time
from typing import NamedTuple

import numpy as np
from flax.traverse_util import unflatten_dict

from ours import Command, Ours, output_of
from reference.model import weight_shapes
from rows import COLD_START_MIB, Row


class Cost(NamedTuple):
    seconds: float
    peak_mib: float


@dataclasses.dataclass(frozen=True)
class ColdStart:
    row: Row
    threads: int
    checkpoint_bytes: int
    ours: Cost
    jax: Cost

    @property
    def speedup(self) -> float:
        return self.jax.seconds / self.ours.seconds

    @property
    def verdict(self) -> str:
        if self.threads > 1:
            return "-"
        met = self.speedup >= self.row.target and self.ours.peak_mib <= COLD_START_MIB
        return "met" if met else "MISSED"


def cost_of(command: Command, scratch: pathlib.Path) -> Cost:
    """A child's peak memory starts from its parent's, so GNU time stands between them."""
    report = scratch / "peak_kib"
    start = time.perf_counter()
    output_of(["time", "--format=%M", f"--output={report}", *command])
    return Cost(time.perf_counter() - start, int(report.read_text()) / 1024)


def typical(costs: tuple[Cost, ...]) -> Cost:
    return Cost(statistics.median(c.seconds for c in costs), max(c.peak_mib for c in costs))


def measure_cold_start(
    row: Row, ours: Ours, threads: int, rounds: int, scratch: pathlib.Path
) -> ColdStart:
    job, result = scratch / "job.pickle", scratch / "jax.npz"
    shapes = unflatten_dict(weight_shapes(row.model, row.entry, row.inputs()))
    item = ours.checkpoint / "train_state"
    job.write_bytes(pickle.dumps((row.model, row.entry, item, shapes, row.inputs())))
    script = pathlib.Path(__file__).with_name("jax_first_action.py")
    commands: list[Command] = [ours.run_command, [sys.executable, script, job, result]]

    # The first round fills the page cache, and is not counted.
    _, *costs = ([cost_of(command, scratch) for command in commands] for _ in range(1 + rounds))
    with np.load(result) as outputs:
        ours.require_agreement("JAX", [outputs[name] for name in sorted(outputs)])
    size = sum(file.stat().st_size for file in ours.checkpoint.rglob("*") if file.is_file())
    own, theirs = map(typical, zip(*costs, strict=True))
    return ColdStart(row, threads, size, own, theirs)
