#!/usr/bin/env python3
"""Replay the world model's recorded training cases. Run it with tests/ on PYTHONPATH."""

import argparse
import json
import runpy
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from reference.replay import Arrays, assert_close, leaves_of, load, under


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


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("motoric", type=Path, metavar="MOTORIC", help="beside world_model_replay")
    parser.add_argument("shared", type=Path, metavar="SHARED_DIR")
    args = parser.parse_args()
    synthesise = runpy.run_path(str(args.shared / "tools/synth.py"))["write"]
    files = sorted(args.shared.glob("cases/world_model/*/train.json"))
    failures = 0
    for file in files:
        case, folder = json.loads(file.read_bytes()), file.parent
        with tempfile.TemporaryDirectory() as scratch:
            checkpoint = Path(scratch) / "checkpoint"
            synthesise(json.loads((folder / case["layout"]).read_bytes()), checkpoint, case["salt"])
            shutil.copytree(folder / "files", checkpoint, dirs_exist_ok=True)
            try:
                check = check_batch_norm if "statistics_after.npz" in case["files"] else check_steps
                check(args.motoric.absolute(), checkpoint, folder, case)
            except AssertionError as error:
                failures += 1
                print(f"FAIL {folder}: {error}")
    print(f"{len(files) - failures} passed, {failures} failed")
    return 0 if files and not failures else 1


if __name__ == "__main__":
    sys.exit(main())
