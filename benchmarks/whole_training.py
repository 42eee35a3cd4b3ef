"""Steps a second of a whole training, beside Brax's PPO with MJX."""

import dataclasses
import json
import pathlib
import statistics
import sys
import tempfile
from typing import Any, NamedTuple

from ours import BUILD, output_of
from reference.model import set_flags
from rival import KEEP_MEMORY, start_rival
from rounds import Budget

NAME = "training: whole, quadruped"
TARGET = 3  # our steps a second over Brax's, on all the cores that are asked for
RECIPE = BUILD.parent / "examples/quadruped/train.yaml"
BRAX_PYTHON = pathlib.Path(sys.prefix).with_name("venv-brax") / "bin/python"
UPDATES = 3  # in one turn of ours


class Rates(NamedTuple):
    """In steps a second."""

    ours: float
    brax: float


@dataclasses.dataclass(frozen=True)
class WholeTraining:
    threads: int
    rounds: list[Rates]

    @property
    def rates(self) -> Rates:
        return Rates(*map(statistics.median, zip(*self.rounds, strict=True)))

    @property
    def speedup(self) -> float:
        return statistics.median(r.ours / r.brax for r in self.rounds)

    @property
    def verdict(self) -> str:
        return "met" if self.speedup >= TARGET else "MISSED"


def train(threads: int) -> dict[str, Any]:
    """A few updates from nothing, reported as brax_quadruped.py reports one."""
    settings = set_flags({"updates": UPDATES, "num_evals": 1, "num_eval_envs": 1})
    with tempfile.TemporaryDirectory() as folder:
        flags = ["--out", f"{folder}/run", "--threads", str(threads), "--json", *settings]
        run = json.loads(output_of([BUILD / "motoric", "train", RECIPE, *flags]))
        tree = json.loads(output_of([BUILD / "motoric", "inspect", run["checkpoint"], "--json"]))
    return {
        "steps_per_second": run["steps_per_second"],
        "steps": run["steps"] // UPDATES,
        "kernels": [
            leaf["shape"] for leaf in tree["leaves"].values() if len(leaf.get("shape") or ()) == 2
        ],
    }


def require_same_sizes(ours: dict[str, Any], brax: dict[str, Any]) -> None:
    own, theirs = ((run["steps"], sorted(run["kernels"])) for run in (ours, brax))
    if own != theirs:
        raise SystemExit(
            f"motoric's steps in an update and kernels are {own}, and Brax's {theirs}; "
            "bring brax_quadruped.py into line with examples/quadruped"
        )


def measure_whole_training(threads: int, budget: Budget, cache: pathlib.Path) -> WholeTraining:
    script = pathlib.Path(__file__).with_name("brax_quadruped.py")
    flags = ["--devices", str(threads), "--cache", str(cache / "xla")]
    with start_rival([BRAX_PYTHON, script, *flags], KEEP_MEMORY) as brax:
        require_same_sizes(train(threads), brax(""))
        brax("")  # Brax compiles for its second update too.

        def one_round() -> Rates:
            return Rates(train(threads)["steps_per_second"], brax("")["steps_per_second"])

        return WholeTraining(threads, budget.spend(one_round))
