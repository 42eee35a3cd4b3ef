#!/usr/bin/env python3
"""Check that the public Go2 policies and SimDist's planner walk under the files in examples/go2."""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

EXAMPLES = Path(__file__).resolve().parents[1] / "examples/go2"
STEPS = 1000
SETTLING_STEPS = 100  # left out of the mean speed
COMPARED_STEPS = 20  # contacts amplify rounding, so later steps drift apart
SPEED, SPEED_TOLERANCE = 0.97, 0.03
TOLERANCE = 1e-3

PLANNER_SETTINGS = ("num_samples=32", "mixture_coef=0.5", "iterations=2", "num_elites=8")
PLANNER_STEPS = 500
PLANNER_SPEED, PLANNER_SPEED_TOLERANCE = 1.08, 0.08

# Whether each requirement holds, and what was measured.
Findings = list[tuple[bool, str]]


def walk(motoric: Path, checkpoint: Path, task: str, scene: Path, *flags: object) -> Any:
    """The report of one episode at a command of 1 m/s. Raises if the run fails."""
    command = [
        *(motoric, "sim", checkpoint, "--task", EXAMPLES / task, "--scene", scene),
        *("--set", "command=[1,0,0]", "--episodes", 1, "--json", *flags),
    ]
    done = subprocess.run(
        list(map(str, command)), capture_output=True, text=True, timeout=300, check=True
    )
    return json.loads(done.stdout)


def check_policy(motoric: Path, folder: Path, checkpoint: Path) -> Findings:
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch) / "out.npz"
        flags = "--steps", STEPS, "--record", path
        report = walk(motoric, checkpoint, "robot.yaml", folder / "scene.xml", *flags)
        with np.load(path) as archive:
            record = dict(archive)

    falls, rows = report["falls"], len(record["obs"])
    if falls != 0 or rows != STEPS:
        return [(False, f"{falls} falls in {rows} steps")]
    # The observation begins with the forward speed in the IMU's frame.
    speed = record["obs"][SETTLING_STEPS:, 0].mean()
    results = [
        (True, f"no fall in {rows} steps"),
        (abs(speed - SPEED) <= SPEED_TOLERANCE, f"walks at {speed:.3f} m/s"),
    ]
    with np.load(folder / f"{checkpoint.name}_rollout.npz") as rollout:
        for name in ("action", "obs", "qpos"):
            error = np.abs(record[name][:COMPARED_STEPS] - rollout[name][:COMPARED_STEPS]).max()
            results.append((error <= TOLERANCE, f"{name} starts within {error:.1e} of the rollout"))
    return results


def check_planner(motoric: Path, folder: Path, checkpoint: Path) -> Findings:
    flags = "--steps", PLANNER_STEPS, *(f"--set={setting}" for setting in PLANNER_SETTINGS)
    report = walk(motoric, checkpoint, "planner.yaml", folder / "scene.xml", *flags)
    falls, steps, speed = report["falls"], report["steps"], report["mean_base_velocity"][0]
    return [
        (falls == 0 and steps == PLANNER_STEPS, f"{falls} falls in {steps} steps"),
        (abs(speed - PLANNER_SPEED) <= PLANNER_SPEED_TOLERANCE, f"walks at {speed:.3f} m/s"),
    ]


def check_precisions(motoric: Path, folder: Path, checkpoint: Path) -> Findings:
    is_planner = checkpoint.parent != folder
    flags = ["--steps", STEPS]
    if is_planner:
        flags = ["--steps", PLANNER_STEPS, *(f"--set={setting}" for setting in PLANNER_SETTINGS)]
    results = []
    for precision in ("float16", "bfloat16", "int8"):
        task = "planner.yaml" if is_planner else "robot.yaml"
        report = walk(
            motoric, checkpoint, task, folder / "scene.xml", *flags, f"--set=precision={precision}"
        )
        own, wide = (each["mean_base_velocity"][0] for each in (report, report["float32"]))
        holds = report["falls"] == 0 and abs(own - wide) <= SPEED_TOLERANCE
        results.append((holds, f"walks at {own:.3f} m/s in {precision}, and {wide:.3f} in float32"))
    return results


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("motoric", type=Path, metavar="MOTORIC")
    parser.add_argument("folder", type=Path, metavar="GO2_DIR")
    parser.add_argument("planner", type=Path, metavar="SIMDIST_CHECKPOINT")
    args = parser.parse_args()

    outcomes = []
    for name, check, checkpoint in (
        ("flat", check_policy, args.folder / "flat"),
        ("rough", check_policy, args.folder / "rough"),
        ("planner", check_planner, args.planner),
    ):
        try:
            call = args.motoric.absolute(), args.folder, checkpoint
            findings = check(*call) + check_precisions(*call)
        except subprocess.CalledProcessError as failed:
            findings = [(False, f"exit {failed.returncode}: {failed.stderr.strip()}")]
        for holds, finding in findings:
            print(f"{'ok  ' if holds else 'FAIL'} {name}: {finding}")
            outcomes.append(bool(holds))
    print(f"{outcomes.count(True)} passed, {outcomes.count(False)} failed")
    return 0 if all(outcomes) else 1


if __name__ == "__main__":
    sys.exit(main())
