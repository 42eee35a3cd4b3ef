#!/usr/bin/env python3
"""Check that both public Go2 policies walk under examples/go2/robot.yaml as their rollouts do."""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

ROBOT_FILE = Path(__file__).resolve().parents[1] / "examples/go2/robot.yaml"
STEPS = 1000
SETTLING_STEPS = 100  # left out of the mean speed
COMPARED_STEPS = 20  # contacts amplify rounding, so later steps drift apart
SPEED, SPEED_TOLERANCE = 0.97, 0.03
TOLERANCE = 1e-3


def check(motoric: Path, folder: Path, policy: str) -> list[tuple[bool, str]]:
    """Whether each requirement holds, and what was measured."""
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch) / "out.npz"
        command = [
            *(motoric, "sim", folder / policy, "--task", ROBOT_FILE),
            *("--scene", folder / "scene.xml", "--set", "command=[1,0,0]"),
            *("--episodes", 1, "--steps", STEPS, "--record", path, "--json"),
        ]
        done = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=300)
        if done.returncode != 0:
            return [(False, f"exit {done.returncode}: {done.stderr.strip()}")]
        with np.load(path) as archive:
            record = dict(archive)

    falls, rows = json.loads(done.stdout)["falls"], len(record["obs"])
    if falls != 0 or rows != STEPS:
        return [(False, f"{falls} falls in {rows} steps")]
    # The observation begins with the forward speed in the IMU's frame.
    speed = record["obs"][SETTLING_STEPS:, 0].mean()
    results = [
        (True, f"no fall in {rows} steps"),
        (abs(speed - SPEED) <= SPEED_TOLERANCE, f"walks at {speed:.3f} m/s"),
    ]
    with np.load(folder / f"{policy}_rollout.npz") as rollout:
        for name in ("action", "obs", "qpos"):
            error = np.abs(record[name][:COMPARED_STEPS] - rollout[name][:COMPARED_STEPS]).max()
            results.append((error <= TOLERANCE, f"{name} starts within {error:.1e} of the rollout"))
    return results


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("motoric", type=Path, metavar="MOTORIC")
    parser.add_argument("folder", type=Path, metavar="GO2_DIR")
    args = parser.parse_args()

    outcomes = []
    for policy in ("flat", "rough"):
        for holds, finding in check(args.motoric.absolute(), args.folder, policy):
            print(f"{'ok  ' if holds else 'FAIL'} {policy}: {finding}")
            outcomes.append(bool(holds))
    print(f"{outcomes.count(True)} passed, {outcomes.count(False)} failed")
    return 0 if all(outcomes) else 1


if __name__ == "__main__":
    sys.exit(main())
