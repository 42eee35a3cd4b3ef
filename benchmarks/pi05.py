"""Times one LIBERO inference of π0.5 at its released size, beside JAX, on two threads.

Ends with status 1 if a target is missed. Close other programs first.
"""

import argparse
import json
import math
import pathlib
import re
import statistics
import sys
import tempfile
import time

import ml_dtypes
import numpy as np
from flax.traverse_util import flatten_dict, unflatten_dict

from machine import pinned, processor_name
from ours import BUILD, output_of
from reference.foresight import Foresight
from reference.model import Arrays, Tree, random_inputs, random_weights, set_flags
from reference.openpi import Array, Robot, tokenize
from reference.pi05 import Pi05
from reference.protocol import Message, Server, serving
from report import Cells, scaled, table
from rival import KEEP_MEMORY, start_rival
from rows import cached_checkpoint

MODEL = Pi05(wm=Foresight(), layout="release")
ROBOT = Robot(MODEL)
SETTINGS = MODEL.unsaved_settings() | {"config": "pi05_libero"}
PROMPT = "pick up the black bowl and place it on the plate"
THREADS = 2
# For each precision: the speed-up, the most memory, and how far an action may be from JAX's.
TARGETS = {"float32": (2, 8e9, 2e-3), "int8": (4, 4.5e9, 0.3)}


def synthesise(model: Pi05) -> Tree:
    """The policy's weights are bfloat16, and drawn a slice at a time."""
    rng, leaves = np.random.default_rng(0), {}
    for path, shape in flatten_dict(model.shapes()).items():
        fan_in = model.fan_in(path, shape)
        spread = math.sqrt(12 / fan_in) if fan_in else 0.2
        centre = float(path[-1] == "scale" and "img" in path)
        leaf = np.empty(math.prod(shape), ml_dtypes.bfloat16)
        for part in np.array_split(leaf, 1 + len(leaf) // 2**18):
            part[:] = (rng.random(len(part), np.float32) - 0.5) * spread + centre
        leaves[path] = leaf.reshape(shape)
    return {"params": {"pi0": unflatten_dict(leaves), "wm": random_weights(Foresight())["params"]}}


def timed(server: Server, request: Message) -> tuple[float, Array]:
    start = time.perf_counter()
    reply = server.infer(request)
    assert "openpi/wm_exception" not in reply, reply
    return time.perf_counter() - start, reply["actions"]


def peak_bytes(server: Server) -> int:
    status = pathlib.Path(f"/proc/{server.process.pid}/status").read_text()
    return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", status)[0])


def time_a_round(
    release: pathlib.Path, valid: Array, precision: str, scratch: pathlib.Path
) -> float:
    """The module and the expert, on a prefix that has been computed."""
    rng = np.random.default_rng(0)
    cache = rng.normal(size=(1, MODEL.depth, valid.size, MODEL.key_heads, MODEL.head_size))
    tokens = rng.normal(size=(1, Foresight.tokens, Foresight.width))
    inputs = {"keys": cache, "values": cache, "valid": valid, "mu": tokens, "summary": tokens}
    inputs |= random_inputs(MODEL, "sample_corrected")
    np.savez(scratch / "round.npz", allow_pickle=False, **inputs)
    flags = ["--input", str(scratch / "round.npz"), "--threads", str(THREADS), "--json"]
    command = [
        str(BUILD / "motoric"),
        "bench",
        str(release),
        *flags,
        *set_flags(SETTINGS | {"precision": precision}),
    ]
    reports = (json.loads(output_of([*command, "--entry", e])) for e in ("correct", "denoise"))
    return float(sum(report["p50_us"] for report in reports)) / 1e6


def compare(
    release: pathlib.Path, rounds: int, precision: str, scratch: pathlib.Path
) -> list[Cells]:
    target, allowed_bytes, tolerance = TARGETS[precision]
    rng, ids = np.random.default_rng(0), tokenize(PROMPT)
    (base, wrist), state = rng.integers(0, 256, (2, 256, 256, 3), np.uint8), rng.normal(size=8)
    request: Message = {"observation/image": base, "observation/wrist_image": wrist}
    request |= {"observation/state": state, "prompt": PROMPT}
    asked = {"use_world_model": True, "action_prefix": np.zeros((3, 7)), "delta_t": 3}
    noise = random_inputs(MODEL, "sample")["noise"]
    whole: Arrays = ROBOT.inputs((base, wrist, None), state, PROMPT) | {"noise": noise}
    kept = {"images": 2, "image_mask": 2, "tokens": len(ids), "token_mask": len(ids)}
    files = scratch / "whole.npz", scratch / "trimmed.npz"
    np.savez(files[0], allow_pickle=False, **whole)
    np.savez(files[1], allow_pickle=False, **{k: v[:, : kept.get(k)] for k, v in whole.items()})
    flags = [
        "--threads",
        str(THREADS),
        *set_flags(SETTINGS | {"noise": str(files[0]), "precision": precision}),
    ]

    peer = pathlib.Path(__file__).with_name("jax_pi05.py")
    with start_rival([sys.executable, peer, release / "policy/params"], KEEP_MEMORY) as ask:
        expected = ROBOT.restore(ask(str(files[1]))["actions"])  # once its loading has peaked
        start = time.perf_counter()
        with serving(BUILD / "motoric", release, *flags) as server:
            loading = time.perf_counter() - start
            corrected, _ = timed(server, request | {"openpi/async": asked})
            turns = []
            for _ in range(rounds):
                (ours, actions), *answers = timed(server, request), *map(ask, map(str, files))
                np.testing.assert_allclose(actions, expected, atol=tolerance)
                for answer in answers:
                    np.testing.assert_allclose(
                        ROBOT.restore(answer["actions"]), expected, atol=2e-3
                    )
                turns.append([ours, *(answer["seconds"] for answer in answers)])
            peak = peak_bytes(server)
    patches = whole["image_mask"].repeat(MODEL.patches_across**2, axis=1)
    a_round = time_a_round(release, np.hstack([patches, whole["token_mask"]]), precision, scratch)

    def row(what: str, figure: str, target: str = "-", is_met: bool | None = None) -> Cells:
        verdict = "-" if is_met is None else "met" if is_met else "MISSED"
        return {"what": what, "figure": figure, "target": target, "verdict": verdict}

    times = [scaled(statistics.median(column), "s") for column in zip(*turns, strict=True)]
    ratios = [statistics.median(turn[who] / turn[0] for turn in turns) for who in (1, 2)]
    return [
        row(f"motoric, with {len(ids)} tokens", times[0]),
        row("JAX", f"{times[1]}, {ratios[0]:.2f}×", f"{target}×", ratios[0] >= target),
        row("JAX, given only the valid rows", f"{times[2]}, {ratios[1]:.2f}×"),
        row(
            "the actions' largest error",
            f"{np.abs(actions - expected).max():.2g}, of {np.abs(expected).max():.2g}",
        ),
        row("motoric, corrected", scaled(corrected, "s")),
        row("a further corrected round", scaled(a_round, "s")),
        row("loading", scaled(loading, "s")),
        row("peak memory", scaled(peak, "B"), scaled(allowed_bytes, "B"), peak < allowed_bytes),
    ]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--rounds", type=int, default=3, help="turns that each contender gets (default: 3)")
    add("--precision", choices=TARGETS, default="float32")
    add("--markdown", action="store_true", help="print the table in Markdown")
    add("--cache", type=pathlib.Path, required=True, help="keeps the checkpoint, of 5 GB")
    args = parser.parse_args()
    release = cached_checkpoint(MODEL, args.cache, synthesise)
    if not (release / "policy/assets").exists():
        ROBOT.save(release / "policy")
    with pinned(THREADS), tempfile.TemporaryDirectory() as scratch:
        rows = compare(release, args.rounds, args.precision, pathlib.Path(scratch))
    print(f"{processor_name()}; medians of {args.rounds} rounds. All actions agreed.\n")
    print(table(rows, args.markdown))
    return int(any(row["verdict"] == "MISSED" for row in rows))


if __name__ == "__main__":
    sys.exit(main())
