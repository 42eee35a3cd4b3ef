#!/usr/bin/env python3
"""Replay Jetson-PI's recorded training cases, and check a module's tree at the released sizes.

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
import orbax.checkpoint as ocp
from checks import run_checks, succeed
from flax.traverse_util import flatten_dict

from reference.replay import Arrays, assert_close, leaves_of, load, replay_pi05, under

EXAMPLES = Path(__file__).resolve().parents[1] / "examples/foresight"
STAGES = {"mean_only": "mean", "nll": "joint", "calibration": "calibration"}


def open_case(shared: Path, folder: Path, checkpoint: Path) -> Any:
    case = json.loads((folder / "train.json").read_bytes())
    synthesise = runpy.run_path(str(shared / "tools/synth.py"))["write"]
    synthesise(json.loads((folder / case["layout"]).read_bytes()), checkpoint, case["salt"])
    return case


def telling(arrays: Arrays) -> Arrays:
    """The true gradient of a key's bias is zero, so what was recorded for it is rounding."""
    return {path: x for path, x in arrays.items() if not path.endswith("w_k/bias")}


def check_gradients(ours: Arrays, file: Path, loss: float) -> None:
    np.testing.assert_allclose(ours["0/loss/total"], loss, rtol=1e-4)
    found, recorded = under("gradient/params/", ours), under_params(load(file))
    assert found.keys() == recorded.keys(), f"other leaves train: {found.keys() ^ recorded.keys()}"
    for path, gradient in telling(recorded).items():
        assert_close(found, {path: gradient}, 1e-3 * np.abs(gradient).max(), 0)


def under_params(arrays: Arrays) -> Arrays:
    return {path.removeprefix("params/"): x for path, x in arrays.items()}


def check_module(motoric: Path, shared: Path, scratch: Path) -> None:
    folder = shared / "cases/foresight/train"
    case = open_case(shared, folder, scratch)
    steps, batches = case["steps"], load(folder / "batches.npz")
    recipe = case["options"] | {name: steps[name] for name in ("learning_rate", "warmup_steps")}
    results = {}
    for name, recorded in case["gradients"].items():
        stages = {STAGES[name]: {"steps": steps["stage_steps"]}}
        results[name] = replay_pi05(motoric, scratch, recipe | {"stages": stages}, batches)
        check_gradients(results[name], folder / recorded["file"], recorded["loss"])

    ours = results[steps["objective"]]
    for metric, name in ("optimizer/rate", "learning_rates"), ("loss/total", "losses"):
        found = [ours[f"{step}/{metric}"] for step in range(steps["stage_steps"])]
        np.testing.assert_allclose(found, steps[name], rtol=case["tolerance"]["loss_rtol"])
    after = under_params(leaves_of(motoric, scratch) | under("after/", ours))
    recorded = under_params(load(folder / "params_after.npz"))
    assert_close(after, telling(recorded), case["tolerance"]["params_atol"], 0)


def check_flow(motoric: Path, shared: Path, scratch: Path) -> None:
    folder = shared / "cases/pi05/train_flow"
    case = open_case(shared, folder, scratch)
    batch = load(folder / "batch.npz")
    mask = batch.pop("action_mask")

    def replay(stage: str, weights: Any) -> Arrays:
        given = batch | {"action_weights": weights * len(mask), "is_corrected": np.ones(len(mask))}
        recipe = case["options"] | {"stages": {stage: {"steps": 1}}}
        return replay_pi05(motoric, scratch, recipe, {k: x[None] for k, x in given.items()})

    check_gradients(replay("reducer", mask / mask.sum()), folder / "grads.npz", case["loss"])
    plain = load(folder / "plain_loss.npz")["loss"]
    for row in np.eye(plain.size).reshape(-1, *plain.shape):
        found = replay("policy", row)["0/loss/total"]
        np.testing.assert_allclose(found, (row * plain).sum(), case["tolerance"]["loss_rtol"])


def check_tree(motoric: Path, shared: Path, scratch: Path) -> None:
    """One step of a module of the default sizes, for a shallow policy of the released widths."""
    narrow = {"image_size": 28, "width": 16, "mlp_dim": 16, "depth": 1, "num_heads": 2}
    recipe = {
        "family": "pi05",
        "task": str(EXAMPLES / "robot.yaml"),
        "collect": {"episodes": 2},
        "model": {"vision": narrow, "depth": 1, "head_dim": 8}
        | {part: {"mlp_dim": 16} for part in ("language", "expert")},
        "settings": {"action_horizon": 4, "max_token_len": 8, "discrete_state_input": False},
        "batch_size": 1,
        "eval_samples": 1,
        "stages": {"policy": {"steps": 1}, "mean": {"steps": 1}},
    }
    (scratch / "recipe.yaml").write_text(json.dumps(recipe))
    words = [motoric, "train", scratch / "recipe.yaml", "--out", scratch / "run"]
    succeed(*words)

    module = scratch / "run/2/module"
    ours, real = (
        json.loads(file.read_bytes())["tree_metadata"]
        for file in (module / "_METADATA", shared / "metadata/foresight._METADATA")
    )
    assert list(ours.items()) == list(real.items()), "the tree is not the original's"
    restored = flatten_dict(ocp.PyTreeCheckpointer().restore(module), sep="/")
    released = json.loads((shared / "layouts/foresight.json").read_bytes())
    shapes = {"/".join(leaf["keys"]): leaf["shape"] for leaf in released["leaves"]}
    assert {path: list(x.shape) for path, x in restored.items()} == shapes


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("motoric", type=Path, metavar="MOTORIC", help="beside pi05_replay")
    parser.add_argument("shared", type=Path, metavar="SHARED_DIR")
    args = parser.parse_args()
    checks = check_module, check_flow, check_tree
    given = args.motoric.absolute(), args.shared
    return run_checks({check.__name__: functools.partial(check, *given) for check in checks})


if __name__ == "__main__":
    sys.exit(main())
