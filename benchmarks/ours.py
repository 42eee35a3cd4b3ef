"""Calls motoric on a row's checkpoint and inputs."""

import functools
import json
import pathlib
import subprocess
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from reference.model import set_flags
from rows import Row

BUILD = pathlib.Path(__file__).resolve().parents[1] / "build"

Command = Sequence[str | pathlib.Path]


def output_of(command: Command) -> str:
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode != 0:
        raise SystemExit(f"{command[0]} ended with status {done.returncode}:\n{done.stderr}")
    return done.stdout


class Peaks(NamedTuple):
    flops_per_second: float
    bytes_per_second: float


def limits(threads: int, weight_bytes: int, precision: str = "float32") -> Peaks:
    flags = ["--threads", str(threads), "--bytes", str(weight_bytes), "--precision", precision]
    return Peaks(**json.loads(output_of([BUILD / "benchmarks/limits", *flags])))


class Ours:
    def __init__(self, row: Row, threads: int, cache: pathlib.Path, scratch: pathlib.Path) -> None:
        self.checkpoint = row.checkpoint(cache)
        self._row, self._folders = row, (cache, scratch)
        self._output = scratch / "out.npz"
        np.savez(scratch / "in.npz", allow_pickle=False, **row.inputs())
        self._arguments: Command = [
            self.checkpoint,
            *("--entry", row.entry, "--input", scratch / "in.npz", "--threads", str(threads)),
            *set_flags(row.model.unsaved_settings()),
        ]
        self.run_command: Command = [
            *(BUILD / "motoric", "run", *self._arguments),
            *("--output", self._output),
        ]

    def on_threads(self, threads: int) -> "Ours":
        return Ours(self._row, threads, *self._folders)

    @functools.cached_property
    def has_avx512(self) -> bool:
        return bool(self.bench(0)["instruction_set"] == "avx512")

    def bench_command(self, seconds: float, *flags: str) -> Command:
        timing = ["--seconds", str(seconds), "--json", *flags]
        return [BUILD / "motoric", "bench", *self._arguments, *timing]

    def bench(self, seconds: float, *flags: str) -> Any:
        return json.loads(output_of(self.bench_command(seconds, *flags)))

    def outputs(self, *flags: str) -> list[np.ndarray]:
        """In the order of their names."""
        output_of([*self.run_command, *flags])
        with np.load(self._output) as outputs:
            return [outputs[name] for name in sorted(outputs)]

    def require_agreement(self, peer: str, outputs: Sequence[np.ndarray]) -> None:
        """Compares a peer's outputs, in the order of their names, with our last run's."""
        with np.load(self._output) as ours:
            for name, theirs in zip(sorted(ours), outputs, strict=True):
                np.testing.assert_allclose(
                    ours[name],
                    theirs,
                    rtol=1e-5,
                    atol=self._row.tolerance,
                    strict=True,
                    err_msg=f"{self._row.name}: motoric and {peer} disagree on {name}",
                )
