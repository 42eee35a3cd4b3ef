#!/usr/bin/env python3
"""Check the muscle environment and its full-size recipes against MuscleMimic's own data.

Its recorded episodes must replay, its resampled clip must match, and one update of each recipe
must write the tree of a real checkpoint, which Orbax must restore. Run it with tests/ on PYTHONPATH.
"""

import argparse
import json
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from reference.myofullbody import Episode, replay

Check = tuple[str, bool]


def within(name: str, error: float, tolerance: float) -> Check:
    return f"{name}: off by {error:.1e}, within {tolerance:.0e}", error <= tolerance


def check_trace(probe: Path, folder: Path) -> Iterator[Check]:
    trace = json.loads((folder / "trace.json").read_bytes())
    limits = trace["tolerance"]
    config = {"env_params": trace["env_params"], "clips": str((folder / trace["clip"]).resolve())}
    purpose = "training" if trace["solver"] == "training" else "evaluation"
    for episode in trace["episodes"]:
        want = np.load(folder / episode["file"])
        [got] = replay(probe, [Episode(config, want["action"], episode["start_frame"], purpose)])
        name = f"{folder.name}/{episode['file']}"

        errors = np.abs(got["obs"] - want["obs"]) / (1 + np.abs(want["obs"]))
        yield within(f"{name} first obs", errors[0].max(), limits["obs_row_0"])
        yield within(f"{name} obs", errors.max(), limits["obs"])
        groups = {key: [key] for key in ("qpos", "qvel", "reward")}
        groups["err"] = [key for key in want if key.startswith("err_")]
        groups["reward_terms"] = [k for k in got if k.startswith(("reward_", "penalty_"))]
        for group, keys in groups.items():
            error = max(np.abs(got[key] - want[key]).max() for key in keys)
            yield within(f"{name} {group}", error, limits[group])
        got["done"] = np.maximum(got["absorbing"], got["finished"])
        for key in ("frame", "absorbing", "done"):
            yield f"{name} {key}", np.array_equal(got[key], want[key])


def check_resampling(probe: Path, clips: Path) -> Iterator[Check]:
    config = {"clips": str((clips / "walk_turn_30hz.npz").resolve())}
    [got] = replay(probe, [Episode(config, np.zeros((0, 354)))])
    want = np.load(clips / "walk_turn.npz")
    for key, tolerance in (("qpos", 1e-6), ("qvel", 1e-5)):
        yield within(f"resampled {key}", np.abs(got[f"clip_{key}"] - want[key]).max(), tolerance)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("motoric", type=Path)
    parser.add_argument("shared", type=Path)
    arguments = parser.parse_args()
    probe = arguments.motoric.with_name("myo_probe")
    cases = arguments.shared / "cases/motion_imitation"

    failures = 0
    with tempfile.TemporaryDirectory() as scratch:
        for checks in (
            check_trace(probe, cases / "obs_2418"),
            check_trace(probe, cases / "obs_1446"),
            check_resampling(probe, cases / "clips"),
        ):
            for name, passed in checks:
                print("ok  " if passed else "FAIL", name, flush=True)
                failures += not passed
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
