"""Traced networks beside JAX and jax2onnx, and traced actors beside the built-in ones.

Run it with `make bench-trace`. It ends with status 1 if a target is missed.
"""

import argparse
import json
import logging
import pathlib
import statistics
import sys
import tempfile
from collections.abc import Callable

import jax
import numpy as np

import motoric
from machine import pinned, processor_name
from ours import BUILD, Command, output_of
from peers import Way, jitted_ways, session_ways, take_turn
from reference.brax_ppo import BraxPPO
from reference.distill import Distill
from reference.mlp_ppo import MlpPPO
from reference.model import Arrays, entry_function, set_flags
from reference.networks import BRAX_NETWORKS, FLAX_NETWORKS, Network
from reference.recurrent_ppo import RecurrentPPO
from reference.residual_ppo import ResidualPPO
from rounds import Budget
from rows import Row

TURN_SECONDS = 0.1
LEAST_MEAN_SPEEDUP = 1.5
MOST_SLOWDOWN = 1.1
ACTORS = (
    Row("brax_ppo", BraxPPO(), 0, optional_inputs=("noise",)),
    Row("mlp_ppo", MlpPPO(), 0, optional_inputs=("noise",)),
    Row("residual_ppo", ResidualPPO(), 0, optional_inputs=("noise",)),
    Row("recurrent_ppo", RecurrentPPO(), 0, optional_inputs=("noise", "hidden")),
    Row("distill teacher", Distill(), 0, "teacher"),
    Row("distill student", Distill(steps=10), 0),
)


def timer(
    checkpoint: pathlib.Path, inputs: Arrays, scratch: pathlib.Path, *flags: str
) -> Callable[[], float]:
    np.savez(scratch / "in.npz", allow_pickle=False, **inputs)
    command: Command = [
        BUILD / "motoric",
        "bench",
        checkpoint,
        "--input",
        scratch / "in.npz",
        *flags,
    ]
    return lambda: (
        json.loads(output_of([*command, "--seconds", str(TURN_SECONDS), "--json"]))["p50_us"] / 1e6
    )


def converted_ways(network: Network, inputs: Arrays, names: list[str]) -> list[Way]:
    import jax2onnx

    def flat(*arrays: jax.Array) -> list[jax.Array]:
        outputs = network.function(params, **dict(zip(inputs, arrays, strict=True)))
        return [outputs[name] for name in names]

    params = jax.device_put(network.params)
    shapes = [x.shape for x in inputs.values()]
    graph = jax2onnx.to_onnx(flat, shapes, input_names=list(inputs), output_names=names)
    return session_ways(graph.SerializeToString(), inputs, threads=1)


def compare_network(name: str, network: Network, budget: Budget, scratch: pathlib.Path) -> float:
    inputs = network.inputs(1)
    motoric.trace(network.function, network.params, **inputs).save(scratch / "traced")
    runner = motoric.open(scratch / "traced").runner()
    ours = dict(sorted(runner.step(**inputs).items()))

    def agree(ways: list[Way]) -> list[Way]:
        for way in ways:
            for found, expected in zip(way.call(), ours.values(), strict=True):
                np.testing.assert_allclose(found, expected, atol=2e-4)
        return ways

    peers = {
        "JAX": agree(jitted_ways(lambda p, x: network.function(p, **x), network.params, inputs))
    }
    try:
        peers["ONNX Runtime"] = agree(converted_ways(network, inputs, list(ours)))
    except Exception as error:
        print(f"{name}: jax2onnx gives no right model: {error!r:.300}", file=sys.stderr)
    time_ours = timer(scratch / "traced", inputs, scratch)

    def one_round() -> dict[tuple[str, str], float]:
        calls = {(peer, way.name): way.call for peer, ways in peers.items() for way in ways}
        calls["Python", ""] = lambda: [*runner.step(**inputs).values()]
        times = {key: take_turn(call, TURN_SECONDS).median for key, call in calls.items()}
        return times | {("motoric", ""): time_ours()}

    rounds = budget.spend(one_round)
    ratios = {
        key: statistics.median(r[key] / r["motoric", ""] for r in rounds) for key in rounds[0]
    }
    speedup = min(ratio for (who, _), ratio in ratios.items() if who in peers)
    cells = []
    for who in ("motoric", "Python", "JAX", "ONNX Runtime"):
        medians = [statistics.median(r[key] for r in rounds) for key in ratios if key[0] == who]
        cells.append(f"{min(medians) * 1e6:,.1f} µs" if medians else "fails")
    print(f"| {name} | {' | '.join(cells)} | {speedup:.2f}× |", flush=True)
    return speedup


def compare_actor(row: Row, budget: Budget, cache: pathlib.Path, scratch: pathlib.Path) -> float:
    inputs, function = row.inputs(), entry_function(row.model, row.entry)
    motoric.trace(lambda p, **x: function(p, x), row.weights(), **inputs).save(scratch / "traced")
    settings = row.model.unsaved_settings()
    expected = motoric.open(row.checkpoint(cache), **settings).run(row.entry, **inputs)  # type: ignore[arg-type]
    for name, found in motoric.open(scratch / "traced").run(**inputs).items():
        np.testing.assert_allclose(found, expected[name], atol=2e-4)
    built_in = timer(
        row.checkpoint(cache), inputs, scratch, "--entry", row.entry, *set_flags(settings)
    )
    traced = timer(scratch / "traced", inputs, scratch)
    rounds = budget.spend(lambda: (built_in(), traced()))
    ratio = statistics.median(second / first for first, second in rounds)
    times = " | ".join(f"{statistics.median(x) * 1e6:,.1f} µs" for x in zip(*rounds, strict=True))
    print(f"| {row.name} | {times} | {ratio:.2f} |", flush=True)
    return ratio


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("filter", nargs="?", default="", help="run the rows whose names hold this")
    parser.add_argument("--cache", type=pathlib.Path, required=True)
    parser.add_argument("--seconds", type=float, default=4, help="spent on a row's rounds")
    args = parser.parse_args()
    logging.getLogger("motoric").setLevel(logging.ERROR)
    jax.config.update("jax_cpu_enable_async_dispatch", False)  # before any computation
    budget, speedups, ratios = Budget(args.seconds, 5), [], []

    print(f"Batch 1, one thread, on {processor_name()}\n")
    with pinned(1):
        print("| actor | built in | traced | ratio |\n" + "| --- " * 4 + "|")
        for row in (row for row in ACTORS if args.filter in row.name):
            with tempfile.TemporaryDirectory() as scratch:
                ratios.append(compare_actor(row, budget, args.cache, pathlib.Path(scratch)))
        print("\n| network | motoric | from Python | JAX | ONNX Runtime | best peer over motoric |")
        print("| --- " * 6 + "|")
        for name, make in (FLAX_NETWORKS | BRAX_NETWORKS).items():
            if args.filter in name:
                with tempfile.TemporaryDirectory() as scratch:
                    speedups.append(compare_network(name, make(), budget, pathlib.Path(scratch)))

    is_met = max(ratios, default=1) <= MOST_SLOWDOWN and min(speedups, default=1) >= 1
    if speedups:
        mean = statistics.geometric_mean(speedups)
        is_met &= mean >= LEAST_MEAN_SPEEDUP
        print(f"\nThe geometric mean is {mean:.2f}×.")
    print("The targets are met." if is_met else "A target is MISSED.")
    return 0 if is_met else 1


if __name__ == "__main__":
    sys.exit(main())
