#!/usr/bin/env python3
"""Replay the recorded case of the student's adaptation. Run it with tests/ on PYTHONPATH."""

import argparse
import csv
import json
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from check_distill import open_case, sampled
from checks import succeed

from reference.replay import assert_close, leaves_of, under


def check(motoric: Path, shared: Path, scratch: Path) -> None:
    options, _, expected = open_case(shared, "train_adapt", scratch)
    recipe, run = scratch / "adapt.yaml", scratch / "run"
    data = shared / "cases/distill/train_adapt/inputs.npz"
    keys = {"stage": "adapt", "data": str(data), "held_out": 0, "gradient_steps": 1}
    recipe.write_text(json.dumps(options | keys))
    for updates in (1, 5):
        words = [motoric, "train", recipe, "--from", scratch / "before", "--out", run]
        words += ["--set", f"updates={updates}"]
        succeed(*words)

    with (run / "metrics.csv").open(newline="") as file:
        losses = [float(row["loss/total"]) for row in csv.DictReader(file) if row["loss/total"]]
    assert_close({"loss": np.array(losses)}, {"loss": expected["loss"]}, 0, 5e-5)

    # After one step, Adam's first moment is a tenth of the gradient.
    resume = leaves_of(motoric, run / "1/resume")
    gradient = {path.split("/mu/")[1]: 10 * x for path, x in resume.items() if "/mu/" in path}
    assert gradient.keys() == under("grad/", expected).keys(), "other leaves were trained"
    before, after = (leaves_of(motoric, tree) for tree in (scratch / "before", run / "5/default"))
    assert before.keys() == after.keys(), "the tree has changed"
    for path, leaf in after.items():
        if path not in gradient:
            assert leaf.tobytes() == before[path].tobytes(), f"{path} has changed"
            continue
        want = expected[f"grad/{path}"]
        tolerance = 1e-4 * np.abs(want).max() + 1e-7
        assert_close({path: sampled(gradient[path])}, {path: want}, tolerance, 0)
        norm: Any = np.linalg.norm(gradient[path].astype(np.float64))
        assert_close({path: norm}, {path: expected[f"grad_norm/{path}"]}, 1e-7, 1e-4)
        assert_close({path: sampled(leaf)}, {path: expected[f"after/{path}"]}, 1e-5, 0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("motoric", type=Path, metavar="MOTORIC")
    parser.add_argument("shared", type=Path, metavar="SHARED_DIR")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        check(args.motoric.absolute(), args.shared.absolute(), Path(scratch))
    print("1 passed")


if __name__ == "__main__":
    main()
