#!/usr/bin/env python3
"""Check the muscle environment and its full-size recipes against MuscleMimic's own data.

Its recorded episodes must replay, its resampled clip must match, and one update of each recipe
must write the tree of a real checkpoint, which Orbax must restore. Run it with tests/ on
PYTHONPATH, once the tests are built.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from check_writer import metadata_in

from reference.judges import ORBAX_RELEASES, ask_orbax, tables_of
from reference.myofullbody import Episode, replay

EXAMPLES = Path(__file__).resolve().parents[1] / "examples/myofullbody"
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


def write_one_update(motoric: Path, recipe: str, out: Path) -> Path:
    """Returns the tree's folder."""
    command: list[str | Path] = [motoric, "train", EXAMPLES / f"{recipe}.yaml", "--out", out]
    for setting in ("updates=1", "num_envs=8", "num_minibatches=1"):
        command += ["--set", setting]
    done = subprocess.run([*command, "--json"], stdout=subprocess.PIPE, check=True)
    return Path(json.loads(done.stdout)["checkpoint"]) / "train_state"


def has_muons_empty_nodes(tree: Path) -> bool:
    """Each half of the optimiser leaves a gap for the other's weights, and the chains have four."""
    nodes = {
        "/".join(step["key"] for step in entry["key_metadata"]): entry["value_metadata"]
        for entry in metadata_in(tree / "_METADATA").values()
    }
    adam, muon = (f"opt_state/inner_state/1/inner_states/{k}/inner_state" for k in ("adam", "muon"))
    wanted = {"opt_state/inner_state/0", f"{adam}/1", f"{muon}/1", f"{muon}/2"}
    for weight in (path.removeprefix("params/") for path in nodes if path.startswith("params/")):
        gaps = (f"{adam}/0/mu", f"{adam}/0/nu") if weight.endswith("kernel") else (f"{muon}/0/mu",)
        wanted |= {f"{gap}/{weight}" for gap in gaps}
    empty = {path for path, node in nodes.items() if node["value_type"] == "None"}
    return empty == wanted and len(empty) == 117 and len(nodes) == 117 + 247


def check_recipe(motoric: Path, recipe: str, real: Path) -> Iterator[Check]:
    with tempfile.TemporaryDirectory() as scratch:
        tree = write_one_update(motoric, recipe, Path(scratch) / "run")
        ours = tree / ("_METADATA" if real.suffix == "._METADATA" else "array_metadatas/process_0")
        yield f"{recipe}.yaml writes {real.name}", metadata_in(ours) == metadata_in(real)
        if recipe == "recurrent":
            yield f"{recipe}.yaml writes the empty nodes", has_muons_empty_nodes(tree)

        command = [str(word) for word in (motoric, "inspect", tree, "--sha256", "--json")]
        tables = tables_of(json.loads(subprocess.check_output(command)))
        for release, venv in ORBAX_RELEASES.items():
            [found] = ask_orbax(venv, [("restore", tree)])
            is_same = found == {"without a target": tables, "with a target": tables}
            yield f"Orbax {release} restores {recipe}.yaml's tree {found.get('error', '')}", is_same


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("motoric", type=Path)
    parser.add_argument("shared", type=Path)
    arguments = parser.parse_args()
    motoric = arguments.motoric.absolute()
    probe = motoric.with_name("myo_probe")
    cases, metadata = arguments.shared / "cases/motion_imitation", arguments.shared / "metadata"

    failures = 0
    for checks in (
        check_trace(probe, cases / "obs_2418"),
        check_trace(probe, cases / "obs_1446"),
        check_resampling(probe, cases / "clips"),
        check_recipe(motoric, "residual", metadata / "residual_ppo._METADATA"),
        check_recipe(motoric, "recurrent", metadata / "recurrent_ppo.array_metadatas"),
    ):
        for name, passed in checks:
            print("ok  " if passed else "FAIL", name, flush=True)
            failures += not passed
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
