#!/usr/bin/env python3
"""Replay the world model's recorded training cases, and check its tree at the original's sizes.

Run it with tests/ on PYTHONPATH.
"""

import argparse
import functools
import json
import runpy
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from checks import run_checks, succeed

from reference.replay import Arrays, assert_close, leaves_of, load, under
from reference.saved_trees import restore_as

EXAMPLE = Path(__file__).resolve().parents[1] / "examples/sled/world_model.yaml"


def replay(motoric: Path, checkpoint: Path, folder: Path, *keys: str) -> Arrays:
    results = checkpoint.parent / "results.npz"
    recipe = folder / "files/model_config.yaml"
    program = motoric.with_name("world_model_replay")
    subprocess.run(
        [program, checkpoint, recipe, folder / "batches.npz", results, *keys], check=True
    )
    return load(results)


def check_losses(ours: Arrays, file: Path, case: Any) -> None:
    for name, recorded in load(file).items():
        metric = "optimizer/rate" if name == "learning_rate" else f"loss/{name}"
        # A term of no weight is not computed.
        found = [ours.get(f"{step}/{metric}", 0) for step in range(recorded.size)]
        assert_close(
            {name: np.array(found)}, {name: recorded.ravel()}, **case["tolerances"]["losses"]
        )


def check_gradients(ours: Arrays, file: Path, case: Any) -> None:
    found, recorded = under("gradient/", ours), load(file)
    assert found.keys() == recorded.keys(), "other leaves are trained"
    assert_close(found, recorded, **case["tolerances"][file.stem])


def check_steps(motoric: Path, checkpoint: Path, folder: Path, case: Any) -> None:
    ours = replay(motoric, checkpoint, folder)
    check_losses(ours, folder / "losses.npz", case)
    check_gradients(ours, folder / "gradients.npz", case)
    found, recorded = under("after/", ours), load(folder / "after.npz")
    telling = {path: x for path, x in recorded.items() if not path.endswith("key/bias")}
    assert_close(found, telling, **case["tolerances"]["after"])
    before = leaves_of(motoric, checkpoint)
    assert_close(found, {path: before[path] for path in found.keys() - recorded.keys()}, 0, 0)


def check_batch_norm(motoric: Path, checkpoint: Path, folder: Path, case: Any) -> None:
    """With the batch's statistics, one input of the ReLU after layer1/1/bn1 is 5e-8, where float32
    errs by 6e-7. So the order of operations decides its sign, in JAX too, and with it 12 gradients.
    If those fail together after a change of rounding, look there first.
    """
    for mode in "stored", "batch":
        ours = replay(
            motoric,
            checkpoint,
            folder,
            f"training.batch_statistics={mode == 'batch'}",
            "settings.image_size=48x40",
        )
        check_losses(ours, folder / f"losses_{mode}.npz", case)
        check_gradients(ours, folder / f"gradients_{mode}.npz", case)
    recorded = load(folder / "statistics_after.npz")
    assert_close(under("after/", ours), recorded, **case["tolerances"]["statistics"])


def check_case(motoric: Path, shared: Path, file: Path, scratch: Path) -> None:
    case, folder = json.loads(file.read_bytes()), file.parent
    checkpoint = scratch / "checkpoint"
    synthesise = runpy.run_path(str(shared / "tools/synth.py"))["write"]
    synthesise(json.loads((folder / case["layout"]).read_bytes()), checkpoint, case["salt"])
    shutil.copytree(folder / "files", checkpoint, dirs_exist_ok=True)
    check = check_batch_norm if "statistics_after.npz" in case["files"] else check_steps
    check(motoric, checkpoint, folder, case)


def check_tree(motoric: Path, shared: Path, scratch: Path) -> None:
    """One update of the example, on an episode of an arm with the original's signals."""
    steps, image, cameras = 24, (32, 32, 3), ("left", "right", "wrist")
    system = {
        "actions": [{"name": f"action_{i}"} for i in range(7)],
        "proprio_obs": {"types": [{"name": "arm", "dim": 20}]},
        "extero_obs": {"types": [{"name": name, "dim": image} for name in cameras]},
    }
    (scratch / "system.yaml").write_text(json.dumps(system))
    random = np.random.default_rng(0)
    with h5py.File(scratch / "raw_data.hdf5", "w") as file:
        widths = {"obs/arm": 20, "actions": 7, "reward": 1, "value": 1, "expert_policy_flag": 1}
        for name, width in widths.items():
            file[f"data/demo_0/{name}"] = random.normal(size=(steps, width))
        for name in cameras:
            file[f"data/demo_0/obs/{name}"] = random.integers(256, size=(steps, *image), dtype="u1")

    keys = f"data={scratch}/raw_data.hdf5", "trunk=null", "updates=1", "training.batch_size=2"
    words = [motoric, "train", EXAMPLE, "--out", scratch / "run"]
    words += [word for key in keys for word in ("--set", key)]
    succeed(*words)
    restore_as(shared / "metadata/world_model._METADATA", scratch / "run")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("motoric", type=Path, metavar="MOTORIC", help="beside world_model_replay")
    parser.add_argument("shared", type=Path, metavar="SHARED_DIR")
    args = parser.parse_args()
    motoric = args.motoric.absolute()
    files = sorted(args.shared.glob("cases/world_model/*/train.json"))
    checks = {
        file.parent.name: functools.partial(check_case, motoric, args.shared, file)
        for file in files
    }
    checks["tree"] = functools.partial(check_tree, motoric, args.shared)
    return run_checks(checks) or int(not files)


if __name__ == "__main__":
    sys.exit(main())
