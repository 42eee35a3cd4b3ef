"""The Go2 policy within a loop that sleeps: beside ONNX Runtime at 50 Hz, and its tail at 1 kHz."""

import argparse
import contextlib
import json
import pathlib
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator

from machine import pinned, processor_name, usable_cpus
from ours import Ours, output_of
from peers import Job, onnx_runtime_ways
from rows import ROWS

RATE = 50
TARGET = 5
MOST_CORE_SHARE = 0.05
# As much as our loop may spend, so that the peer is surely awake and warm in time.
WARMING_LEAD = 0.04 / RATE


def paced_median(call: Callable[[], object], seconds: float, warms: bool) -> float:
    """In µs. With `warms` it does as our loop: wakes early, runs once, and spins until the time."""
    times = []
    due = time.perf_counter()
    for _ in range(max(5, round(seconds * RATE))):
        due += 1 / RATE
        time.sleep(max(0, due - warms * WARMING_LEAD - time.perf_counter()))
        if warms:
            call()
        while (start := time.perf_counter()) < due:
            pass
        call()
        times.append(time.perf_counter() - start)
    return statistics.median(times) * 1e6


def compare(ours: Ours, job: Job, seconds: float, rounds: int) -> bool:
    ways = onnx_runtime_ways(job)
    output_of(ours.run_command)
    for way in ways:
        ours.require_agreement(f"ONNX Runtime ({way.name})", way.call())

    medians: dict[str, list[float]] = {}
    shares = []
    for _ in range(rounds):
        report = ours.bench(seconds, "--rate", str(RATE))
        shares.append(report["core_share"])
        turn = {
            "motoric": report["p50_us"],
            "motoric --cold": ours.bench(seconds, "--rate", str(RATE), "--cold")["p50_us"],
        }
        for name, warms in (("ONNX Runtime", False), ("ONNX Runtime, warmed", True)):
            turn[name] = min(paced_median(way.call, seconds, warms) for way in ways)
        for name, median in turn.items():
            medians.setdefault(name, []).append(median)

    ratios = {
        name: statistics.median(a / b for a, b in zip(values, medians["motoric"], strict=True))
        for name, values in medians.items()
    }
    print(f"| at {RATE} Hz | median | over motoric's |\n| --- | --- | --- |")
    for name, values in medians.items():
        print(f"| {name} | {statistics.median(values):.1f} µs | {ratios[name]:.1f}× |")
    is_met = ratios["ONNX Runtime"] >= TARGET and max(shares) < MOST_CORE_SHARE
    print(f"\nmotoric took at most {max(shares):.1%} of a core: {'met' if is_met else 'MISSED'}\n")
    return is_met


@contextlib.contextmanager
def busy_cores(cpus: list[int]) -> Iterator[None]:
    """Each copies memory without end, which also empties the caches."""
    program = "a = bytearray(64 << 20)\nwhile True: a[:] = bytes(a)"
    with contextlib.ExitStack() as stack:
        for cpu in cpus:
            command = ["taskset", "--cpu-list", str(cpu), sys.executable, "-c", program]
            stack.callback(stack.enter_context(subprocess.Popen(command)).kill)
        yield


def measure_tails(ours: Ours, seconds: float) -> None:
    print("| at 1 kHz | step: median | 99.9% | most | from the deadline: 99.9% | most | late |")
    print("| --- " * 7 + "|")
    real_time = ("--priority", "80", "--lock-memory")
    for load, cpus in (("idle", []), ("all cores loaded", usable_cpus())):
        for flags in ((), real_time):
            with busy_cores(cpus):
                done = subprocess.run(
                    ours.bench_command(seconds, "--rate", "1000", *flags),
                    capture_output=True,
                    text=True,
                    check=True,
                )
            report = json.loads(done.stdout)
            times = [report[key] for key in ("p50_us", "p999_us", "max_us")]
            times += [report["response"][key] for key in ("p999_us", "max_us")]
            name = load + (", real-time priority" if flags else "")
            name += " (refused)" if "refuses real-time" in done.stderr else ""
            cells = [name, *(f"{t:,.1f} µs" for t in times), f"{report['late_steps']}"]
            print(f"| {' | '.join(cells)} of {report['steps']:,} |")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cache", type=pathlib.Path, required=True)
    parser.add_argument("--seconds", type=float, default=2, help="of each turn at 50 Hz")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--tail-seconds", type=float, default=20)
    args = parser.parse_args()

    row = next(row for row in ROWS if row.name == "brax_ppo act, Go2")
    print(f"{row.name}, on {processor_name()}\n")
    with tempfile.TemporaryDirectory() as scratch:
        ours = Ours(row, 1, args.cache, pathlib.Path(scratch))
        with pinned(1):
            job = Job(row.model, row.entry, row.weights(), row.inputs(), 1)
            is_met = compare(ours, job, args.seconds, args.rounds)
        measure_tails(ours, args.tail_seconds)
    return 0 if is_met else 1


if __name__ == "__main__":
    sys.exit(main())
