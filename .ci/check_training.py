#!/usr/bin/env python3
"""Replay the recorded training cases of the PPO families. Run it with tests/ on PYTHONPATH."""

import argparse
import json
import sys
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from checks import run_checks

from reference.replay import Replayed, assert_close, leaves_of, load, replay, structure_of, under

# The cases' names for our metrics.
METRICS = {
    "total_loss": "loss/total",
    "value_loss": "loss/value",
    "actor_loss": "loss/policy",
    "entropy": "policy/entropy",
    "approx_kl": "policy/kl",
    "clipped_fraction": "policy/clipped_fraction",
}


def check_after(motoric: Path, folder: Path, case: Any, ours: Replayed) -> None:
    """The checkpoint is the recorded one. Counters, and what has no tolerance, are exact."""
    trees = ours.step / "train_state", folder / "after/train_state"
    assert structure_of(trees[0]) == structure_of(trees[1]), "the trees differ"
    found, expected = (leaves_of(motoric, tree) for tree in trees)
    if case["kind"] == "steps":  # `step` is counted by the loop that the replay stands in for
        found["step"] = found["step"] + case["steps"]
    for path, want in expected.items():
        assert found[path].dtype == want.dtype, path
        tolerance = case["tolerance"].get(path.split("/")[0]) if want.dtype.kind == "f" else None
        assert_close(found, {path: want}, **tolerance or {"atol": 0, "rtol": 0})


def check_steps(motoric: Path, folder: Path, case: Any, out: Path) -> None:
    ours = replay(motoric, folder / "before", load(folder / "batches.npz"), out, {})
    losses, gradients, params = (
        load(folder / f"{name}.npz") for name in ("losses", "gradients", "params")
    )
    names = METRICS | {"grad_norm": "optimizer/gradient_norm"}
    tolerance = case["tolerance"]
    for step in range(case["steps"]):
        found = under(f"{step}/", ours.results)
        gradient = under("gradient/params/", found)
        assert found["optimizer/skipped_steps"] == losses["notfinite_count"][step]
        if step in case["non_finite_steps"]:
            assert not all(np.isfinite(leaf).all() for leaf in gradient.values())
        else:
            assert_close(found, {names[k]: losses[k][step] for k in names}, **tolerance["losses"])
            assert_close(gradient, under(f"{step}/", gradients), **tolerance["gradients"])
        weights = under("weight/params/", found)
        assert_close(weights, under(f"{step}/", params), **tolerance["params"])
    check_after(motoric, folder, case, ours)


def check_update(motoric: Path, folder: Path, case: Any, out: Path) -> None:
    rollout = load(folder / "rollout.npz")
    ours = replay(motoric, folder / "before", rollout | {"fallen": rollout["absorbing"]}, out, {})
    found = {name: array.squeeze() for name, array in ours.results.items()}
    found |= {theirs: found[name] for theirs, name in METRICS.items()}
    found |= {
        "normalized_reward": found["reward"],
        "value": found["value"][:-1],
        "last_value": found["value"][-1],
        "return_stats": np.array([found[f"returns/{k}"] for k in ("mean", "variance", "count")]),
    }
    expected = load(folder / "results.npz")
    del expected["advantage_release"]  # the first release's rule, which the current one replaced
    assert_close(found, expected, **case["tolerance"]["results"])
    check_after(motoric, folder, case, ours)

    counters, recorded = (
        json.loads((step / "metadata/metadata").read_bytes())
        for step in (ours.step, folder / "after")
    )
    for each in (counters, recorded):
        each |= {"backend": None, "learning_rate": np.float32(each["learning_rate"])}
    assert counters == recorded, f"{counters} is not {recorded}"


def check_schedules(motoric: Path, folder: Path, case: Any, out: Path) -> None:
    """The rates of real steps, for which another case lends its checkpoint and a minibatch."""
    lender, rates = folder.with_name("train_muon"), load(folder / "rates.npz")
    steps = int(rates["count"].max()) + 1
    batches = {name: x[[0] * steps] for name, x in load(lender / "batches.npz").items()}
    keys = dict(case["settings"], reset_lr_schedule_on_resume=True, num_steps=1)
    keys["updates"] = keys.pop("num_updates")
    keys["num_envs"] = batches["obs"].shape[1] * keys["num_minibatches"]
    out.mkdir()
    for name, variant in case["variants"].items():
        results = replay(motoric, lender / "before", batches, out / name, keys | variant).results
        found = np.array([results[f"{count}/optimizer/rate"] for count in rates["count"]])
        assert_close({name: found}, {name: rates[name]}, **case["tolerance"]["rates"])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("motoric", type=Path, metavar="MOTORIC", help="beside train_replay")
    parser.add_argument("cases", type=Path, metavar="CASES_DIR")
    args = parser.parse_args()
    kinds = {"steps": check_steps, "update": check_update, "schedules": check_schedules}

    def check(file: Path, scratch: Path) -> None:
        case = json.loads(file.read_bytes())
        kinds[case["kind"]](args.motoric.absolute(), file.parent, case, scratch / "out")

    files = sorted(args.cases.glob("*_ppo/train_*/train.json"))
    return run_checks({str(file.parent): partial(check, file) for file in files})


if __name__ == "__main__":
    sys.exit(main())
