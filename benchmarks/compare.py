"""Times motoric beside JAX, ONNX Runtime and the machine's limit. Run it with `make bench`.

Ends with status 1 if a target is missed. Close other programs first.
"""

import argparse
import importlib.metadata
import itertools
import pathlib
import sys
import tempfile

import whole_training
from chart import draw_chart
from cold_start import measure_cold_start
from latency import measure_latency
from machine import pinned, processor_name, usable_cpus
from ours import Ours
from report import report
from rounds import Budget
from rows import COLD_ROWS, ROWS
from step_rows import STEP_ROWS
from step_time import measure_step


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("filter", nargs="*", help="run only the rows whose names hold one of these words")
    add("--threads", type=int, action="append", help="may be repeated (default: 1 and 2)")
    add("--seconds", type=float, default=10, help="spent on a row's rounds (default: 10)")
    add("--rounds", type=int, default=5, help="the fewest that a row gets (default: 5)")
    add("--markdown", action="store_true", help="print the tables in Markdown")
    add("--chart", type=pathlib.Path, help="draw the speed-ups on one thread in this SVG file")
    add("--cache", type=pathlib.Path, required=True, help="keeps the full-size checkpoints")
    args = parser.parse_args()

    cpus = len(usable_cpus())
    args.threads = args.threads or [1, 2][:cpus]
    if not all(1 <= threads <= cpus for threads in args.threads):
        parser.error(f"--threads must be from 1 to {cpus}, the number of CPUs at hand")
    if args.rounds < 1 or not args.seconds > 0:
        parser.error("--rounds and --seconds must be above zero")
    rows = [*ROWS, *(cold.row for cold in COLD_ROWS)]
    names = [*(row.name for row in rows), *(row.name for row in STEP_ROWS), whole_training.NAME]
    args.names = [name for name in names if any(word in name for word in args.filter or [""])]
    if not args.names:
        parser.error(f"no row matches; the rows are: {'; '.join(names)}")
    args.rows = [row for row in rows if row.name in args.names]
    args.step_rows = [row for row in STEP_ROWS if row.name in args.names]
    return args


def main() -> int:
    args = parse_arguments()
    budget, colds = Budget(args.seconds, args.rounds), {c.row.name: c for c in COLD_ROWS}
    latencies, cold_starts, cpus = [], [], usable_cpus()
    for row, threads in itertools.product(args.rows, args.threads):
        print(f"timing {row.name} on {threads} thread(s)", file=sys.stderr)
        with tempfile.TemporaryDirectory() as folder:
            scratch = pathlib.Path(folder)
            ours = Ours(row, threads, args.cache, scratch)
            with pinned(threads):
                if cold := colds.get(row.name):
                    cold_starts.append(measure_cold_start(cold, ours, threads, budget, scratch))
                else:
                    latencies += measure_latency(row, ours, threads, budget, cpus)
    steps, trainings = [], []
    for row, threads in itertools.product(args.step_rows, args.threads):
        print(f"timing {row.name} on {threads} thread(s)", file=sys.stderr)
        with tempfile.TemporaryDirectory() as folder, pinned(threads):
            steps.append(measure_step(row, threads, budget, args.cache, pathlib.Path(folder)))
    if whole_training.NAME in args.names:
        threads = max(args.threads)
        print(f"timing {whole_training.NAME} on {threads} thread(s)", file=sys.stderr)
        with pinned(threads):
            trainings.append(whole_training.measure_whole_training(threads, budget, args.cache))

    versions = (f"{name} {importlib.metadata.version(name)}" for name in ("jax", "onnxruntime"))
    print(f"{processor_name()}; {', '.join(versions)}. All outputs agreed.")
    print("Times, speed-ups and shares of the limit are medians over interleaved rounds.\n")
    print(report(latencies, cold_starts, steps, trainings, args.markdown))
    if args.chart:
        args.chart.write_text(draw_chart([result for result in latencies if result.threads == 1]))
    verdicts = [r.verdict for r in latencies + steps] + [r.verdict for r in cold_starts]
    verdicts += [r.verdict for r in trainings]
    return int(
        "MISSED" in verdicts or any(r.misses_second_thread or r.misses_avx2 for r in latencies)
    )


if __name__ == "__main__":
    sys.exit(main())
