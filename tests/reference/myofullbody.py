"""Drives the muscle environment through `myo_probe`."""

import dataclasses
import json
import pathlib
import subprocess
import tempfile
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Numbers = NDArray[np.float64]


@dataclasses.dataclass
class Episode:
    config: dict[str, Any]
    """The `experiment` of a saved configuration."""
    actions: Numbers
    frame: int = 0
    purpose: str = "training"
    clip: int = 0


def replay(probe: pathlib.Path, episodes: Sequence[Episode]) -> list[dict[str, Numbers]]:
    """What motoric's environment does in each episode."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = pathlib.Path(scratch)
        configs = [episode.config for episode in episodes]
        jobs: list[dict[str, Any]] = []
        for i, episode in enumerate(episodes):
            config = folder / f"{configs.index(episode.config)}.json"
            config.write_text(json.dumps({"experiment": episode.config}))
            np.savez(folder / f"in_{i}", action=episode.actions.astype(np.float32))
            files = {"actions": f"{folder}/in_{i}.npz", "out": f"{folder}/out_{i}.npz"}
            jobs.append(vars(episode) | files | {"config": str(config)})
        (folder / "jobs.json").write_text(json.dumps(jobs))
        subprocess.run([probe, folder / "jobs.json"], check=True, timeout=600)
        return [dict(np.load(job["out"])) for job in jobs]
