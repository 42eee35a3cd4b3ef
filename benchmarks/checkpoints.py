"""Times restoring, saving and listing a checkpoint beside Orbax. Run it with `make bench`.

Ends with status 1 if a target is missed. Close other programs first.
"""

import argparse
import json
import os
import pathlib
import shutil
import statistics
import sys
import tempfile
import time
from typing import Any

import jax
import numpy as np
import orbax.checkpoint as ocp

from cold_start import cost_of
from machine import processor_name, usable_cpus
from ours import BUILD, output_of
from reference.orbax_judge import summarise
from reference.recurrent_ppo import RecurrentPPO
from report import Cells, cost_text, scaled, table
from rows import Row

ROW = Row("recurrent_ppo checkpoint", RecurrentPPO(), target=1.5)
TARGETS = {"restore": 1.5, "save": 1.5, "list": 20}
LIST_WITH_ORBAX = (
    "import sys, orbax.checkpoint as o; print(o.PyTreeCheckpointer().metadata(sys.argv[1]))"
)
Times = dict[str, float]


def flush(folder: pathlib.Path) -> None:
    for path in [*folder.rglob("*"), folder, folder.parent]:
        descriptor = os.open(path, os.O_RDONLY)
        os.fsync(descriptor)
        os.close(descriptor)


def time_orbax(source: pathlib.Path, scratch: pathlib.Path) -> Times:
    """Arrays are restored to NumPy and to JAX, and each is saved. The faster counts."""
    checkpointer = ocp.PyTreeCheckpointer()
    layout = checkpointer.metadata(source).item_metadata.tree
    as_numpy = jax.tree.map(lambda _: ocp.RestoreArgs(restore_type=np.ndarray), layout)
    restores, saves = [], []
    for arguments in (None, as_numpy):
        start = time.perf_counter()
        tree: Any = jax.block_until_ready(checkpointer.restore(source, restore_args=arguments))
        restored = time.perf_counter()
        checkpointer.save(scratch / "orbax", tree)
        flush(scratch / "orbax")
        saves.append(time.perf_counter() - restored)
        restores.append(restored - start)
        shutil.rmtree(scratch / "orbax")
    listing = cost_of([sys.executable, "-c", LIST_WITH_ORBAX, source], scratch)
    return {"restore": min(restores), "save": min(saves), "list": listing.seconds}


def time_ours(source: pathlib.Path, scratch: pathlib.Path) -> Times:
    shutil.rmtree(scratch / "ours", ignore_errors=True)
    times: Times = json.loads(
        output_of([BUILD / "benchmarks/checkpoint_io", source, scratch / "ours"])
    )
    return times | {"list": cost_of([BUILD / "motoric", "inspect", source], scratch).seconds}


def compare(source: pathlib.Path, rounds: int, scratch: pathlib.Path) -> list[Cells]:
    # The first round fills the page cache, and is not counted.
    _, *turns = [
        (time_ours(source, scratch), time_orbax(source, scratch)) for _ in range(1 + rounds)
    ]
    original, copy = (ocp.PyTreeCheckpointer().restore(p) for p in (source, scratch / "ours"))
    if summarise(original) != summarise(copy):
        raise SystemExit("Orbax restores other values from our copy than from the original")
    rows = []
    for job, target in TARGETS.items():
        ours, orbax = (statistics.median(turn[who][job] for turn in turns) for who in (0, 1))
        rows.append(
            {
                "job": job,
                "motoric": scaled(ours, "s"),
                "Orbax": scaled(orbax, "s"),
                "speed-up": f"{orbax / ours:.2f}×",
                "target": f"{target:g}×",
                "verdict": "met" if orbax / ours >= target else "MISSED",
            }
        )
    return rows


def growth(scratch: pathlib.Path) -> list[Cells]:
    """`convert` from Orbax to Orbax, at two sizes of each kind."""
    rows = []
    for leaves, elements in ((10_000, 16), (100_000, 16), (10, 2_500_000), (10, 25_000_000)):
        values = np.random.default_rng(0).random(elements, np.float32)
        with tempfile.TemporaryDirectory(dir=scratch) as name:
            flat, source, copy = (pathlib.Path(name, n) for n in ("flat.npz", "source", "copy"))
            arrays = {f"layer_{i // 10}/w{i % 10}": values for i in range(leaves)}
            np.savez(flat, allow_pickle=False, **arrays)
            output_of([BUILD / "motoric", "convert", flat, source])
            flat.unlink()
            cost = cost_of([BUILD / "motoric", "convert", source, copy], scratch)
        size = scaled(leaves * values.nbytes, "B")
        rows.append({"leaves": f"{leaves:,}", "size": size, "convert": cost_text(cost)})
    return rows


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--rounds", type=int, default=5, help="turns that each contender gets (default: 5)")
    add("--markdown", action="store_true", help="print the tables in Markdown")
    add("--cache", type=pathlib.Path, required=True, help="keeps the full-size checkpoint")
    args = parser.parse_args()
    source = ROW.checkpoint(args.cache) / "train_state"
    size = sum(file.stat().st_size for file in source.rglob("*") if file.is_file())
    # The cache is on a real disk, where /tmp may be in memory.
    with tempfile.TemporaryDirectory(dir=args.cache) as scratch:
        rows = compare(source, args.rounds, pathlib.Path(scratch))
        print(f"{processor_name()}, {len(usable_cpus())} CPUs; Orbax {ocp.__version__}.")
        print(f"A {ROW.name} of {scaled(size, 'B')}; medians of {args.rounds} rounds.\n")
        print(table(rows, args.markdown), end="\n\n", flush=True)
        print(table(growth(pathlib.Path(scratch)), args.markdown))
    return int(any(row["verdict"] == "MISSED" for row in rows))


if __name__ == "__main__":
    sys.exit(main())
