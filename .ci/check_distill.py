#!/usr/bin/env python3
"""Replay the recorded training cases of distill, and check what it saves at the original's sizes.

Run it with tests/ on PYTHONPATH.
"""

import argparse
import functools
import json
import runpy
import sys
from pathlib import Path
from typing import Any

import numpy as np
from checks import run_checks, succeed

from reference.replay import Arrays, assert_close, load, replay, under
from reference.saved_trees import restore_as

EXAMPLES = Path(__file__).resolve().parents[1] / "examples/sled"


def sampled(leaf: Any) -> Any:
    """The elements that a case keeps."""
    flat = leaf.ravel()
    return flat if flat.size <= 1024 else flat[7919 * np.arange(1024) % flat.size]


def open_case(shared: Path, name: str, scratch: Path) -> tuple[Any, Arrays, Arrays]:
    """Its options, inputs and expected values. The checkpoint goes to `scratch/before`."""
    folder = shared / "cases/distill" / name
    case = json.loads((folder / "train.json").read_bytes())
    write = runpy.run_path(str(shared / "tools/synth.py"))["write"]
    write(json.loads((folder / case["layout"]).read_bytes()), scratch / "before", case["salt"])
    return case["options"], load(folder / "inputs.npz"), load(folder / "expected.npz")


def over_steps(results: Arrays, names: dict[str, str]) -> Arrays:
    return {
        theirs: np.array([results[f"{step}/{ours}"] for step in range(3)])
        for theirs, ours in names.items()
    }


def check_leaves(results: Arrays, expected: Arrays, weight_atol: float) -> None:
    """The first step's gradient, and the weights after the third."""
    gradient, weights = under("0/gradient/", results), under("2/weight/", results)
    assert gradient.keys() == under("grad/", expected).keys(), "other leaves were trained"
    for path, leaf in gradient.items():
        want = expected[f"grad/{path}"]
        assert_close({path: sampled(leaf)}, {path: want}, 1e-4 * np.abs(want).max() + 1e-7, 0)
        norm: Any = np.linalg.norm(leaf.astype(np.float64))
        assert_close({path: norm}, {path: expected[f"grad_norm/{path}"]}, 1e-7, 1e-4)
        # A key's bias has no gradient but rounding noise, which Adam amplifies.
        if not path.endswith("key/bias"):
            after = {path: expected[f"after/{path}"]}
            assert_close({path: sampled(weights[path])}, after, weight_atol, 0)


def check_student(motoric: Path, shared: Path, scratch: Path) -> None:
    options, inputs, expected = open_case(shared, "train_student", scratch)
    results = replay(motoric, scratch / "before", inputs, scratch / "out", options).results
    names = {"loss": "loss/total"}
    names |= {f"loss_{part}": f"loss/{part}" for part in ("flow", "auxiliary", "physics")}
    assert_close(over_steps(results, names), {name: expected[name] for name in names}, 0, 5e-5)
    check_leaves(results, expected, 5e-5)


def check_teacher(motoric: Path, shared: Path, scratch: Path) -> None:
    options, inputs, expected = open_case(shared, "train_teacher", scratch)
    inputs["obs"] = np.concatenate([inputs["proprio"], inputs["privileged"]], axis=-1)
    inputs["value"] = np.column_stack([inputs["value"], inputs.pop("last_value")])
    rollout = {name: column.swapaxes(0, 1) for name, column in inputs.items()}
    steps, envs = rollout["reward"].shape
    keys = options | {"updates": 3, "num_envs": envs, "num_steps": steps}
    results = replay(motoric, scratch / "before", rollout, scratch / "out", keys).results
    names = {"loss": "loss/total", "loss_policy": "loss/policy", "loss_value": "loss/value"}
    found = over_steps(results, names | {"entropy": "policy/entropy"})
    found |= {"advantage": results["advantage"].T, "returns": results["target"].T}
    assert_close(found, {name: expected[name] for name in found}, 2e-5, 2e-5)
    check_leaves(results, expected, 1e-5)


def check_tree(motoric: Path, shared: Path, scratch: Path) -> None:
    """The example's two stages, for an epoch each."""

    def train(stage: str, *flags: object, **keys: int) -> Path:
        keys |= {"updates": 1, "num_envs": 4, "num_steps": 2, "num_evals": 0}
        words = [motoric, "train", EXAMPLES / f"{stage}.yaml", "--out", scratch / stage, *flags]
        words += [word for key, value in keys.items() for word in ("--set", f"{key}={value}")]
        succeed(*words)
        return scratch / stage

    run = train("student", "--from", train("teacher"), min_buffer_size=1, gradient_steps=1)
    buffer = restore_as(shared / "metadata/distill._METADATA", run)["buffer"]
    assert buffer["ptr"] == buffer["size"] == 8
    is_used = np.asarray(buffer["vision_obs"])[:16].any(axis=(1, 2, 3))
    assert is_used.tolist() == [True] * 8 + [False] * 8


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("motoric", type=Path, metavar="MOTORIC", help="beside train_replay")
    parser.add_argument("shared", type=Path, metavar="SHARED_DIR")
    args = parser.parse_args()
    checks = check_teacher, check_student, check_tree
    given = args.motoric.absolute(), args.shared
    return run_checks({check.__name__: functools.partial(check, *given) for check in checks})


if __name__ == "__main__":
    sys.exit(main())
