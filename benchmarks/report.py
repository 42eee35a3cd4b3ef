"""The results as tables, for a terminal or in Markdown."""

from collections.abc import Callable

import whole_training
from cold_start import ColdStart, Cost
from latency import NEAR_LIMIT, Latency
from peers import Timing
from rows import FLOAT32_PEERS

Cells = dict[str, str]  # by heading

LATENCY_NOTE = f"""\
The median, and in brackets the 99th percentile, of back-to-back calls.
In a round of fewer than 100 calls, that percentile is the slowest call.
A target is the best peer's median over ours, on one thread. A call also meets it by running at
{NEAR_LIMIT:.0%} of the machine's limit, and no slower than any peer.
The last columns are a narrow precision's error, the gain from a second thread, and the time with
AVX2 over that with AVX-512."""
LIMIT_NOTE = """\
The limit is the longer of the least known arithmetic at its precision's peak, and of reading the
weights once at the bandwidth measured for their size. Each peer is shown at its fastest."""
COLD_START_NOTE = """\
From a new process to the first action, with the files in the page cache: the median wall time and
the peak resident memory. JAX restores only the leaves that it needs."""
STEP_NOTE = """\
The loss, its gradient and the optimiser in float32: the median step. PPO takes 1,280 samples, the
student 64 and the world model 512. The limit and the verdict are as for any call, and the
optimiser's moments count among the weights."""
TRAINING_NOTE = """\
Environment steps a second, with simulating and learning but without compiling and evaluating."""


def scaled(value: float, unit: str) -> str:
    """Three digits and an SI prefix."""
    value = float(f"{value:.3g}")
    prefixes = {"T": 1e12, "G": 1e9, "M": 1e6, "k": 1e3, "": 1, "m": 1e-3}
    prefix, factor = next(((p, f) for p, f in prefixes.items() if value >= f), ("µ", 1e-6))
    return f"{value / factor:.3g} {prefix}{unit}"


def timing_text(timing: Timing) -> str:
    return f"{scaled(timing.median, 's')} ({scaled(timing.p99, 's')})"


def cost_text(cost: Cost) -> str:
    return f"{scaled(cost.seconds, 's')}, {cost.peak_mib:.0f} MiB"


def verdict_cells(result: Latency | ColdStart, target: str) -> Cells:
    return {
        "rounds": str(len(result.rounds)),
        "speed-up": f"{result.speedup:.2f}×",
        "target": target if result.threads == 1 else "-",
        "verdict": result.verdict,
    }


def peer_cells(result: Latency, text: Callable[[str, Timing], str]) -> Cells:
    """What `text` says of each peer's fastest way. ONNX Runtime's int8 takes its column."""
    cells = dict.fromkeys(FLOAT32_PEERS, "-")
    for name in result.row.peers:
        is_wide = name in cells
        cells[name if is_wide else "ONNX Runtime"] = text(*result.fastest_way(name)) + (
            "" if is_wide else " in int8"
        )
    return cells


def latency_cells(result: Latency) -> Cells:
    shared, capped = result.ratio_with("two threads"), result.ratio_with("AVX2")
    errors = (f"{error:.2%}" for error in result.errors if error)
    return {
        "precision": result.precision,
        "motoric": timing_text(result.ours),
        **peer_cells(result, lambda _, timing: scaled(timing.median, "s")),
        "limit": scaled(result.limit(result.peaks), "s"),
        "of limit": f"{result.share_of_limit:.0%}",
        **verdict_cells(result, f"{result.row.target:g}×" if result.row.target else "-"),
        "error": " against ".join(errors) or "-",
        "two threads": f"{1 / shared:.2f}×" + " MISSED" * result.misses_second_thread
        if shared
        else "-",
        "AVX2": f"{capped:.2f}" + " MISSED" * result.misses_avx2 if capped else "-",
    }


def limit_cells(result: Latency) -> Cells:
    return {
        "arithmetic": scaled(result.work.flops, "FLOP"),
        "peak": scaled(result.peaks.flops_per_second, "FLOP/s"),
        "weights": scaled(result.work.weight_bytes, "B"),
        "bandwidth": scaled(result.peaks.bytes_per_second, "B/s"),
        **peer_cells(result, lambda way, _: way),
    }


def cold_start_cells(result: ColdStart) -> Cells:
    speedup = f"{result.row.target:g}×, " if result.row.target else ""
    return {
        "on disk": f"{result.checkpoint_bytes / 2**20:.0f} MiB",
        "motoric": cost_text(result.ours),
        "JAX": cost_text(result.jax),
        **verdict_cells(result, f"{speedup}{result.allowed_mib} MiB"),
    }


def step_cells(result: Latency) -> Cells:
    times = {"motoric": result.ours.median, "JAX": result.fastest_way("JAX")[1].median}
    cells = limit_cells(result) | latency_cells(result)
    order = ("arithmetic", "peak", "weights", "bandwidth", "limit", "of limit")
    return {
        **{name: scaled(seconds, "s") for name, seconds in times.items()},
        **{name: cells[name] for name in order},
        **verdict_cells(result, f"{result.row.target:g}×"),
    }


def training_cells(result: whole_training.WholeTraining) -> Cells:
    return {
        "run": whole_training.NAME,
        "threads": str(result.threads),
        "motoric": f"{result.rates.ours:,.0f}",
        "Brax with MJX": f"{result.rates.brax:,.0f}",
        "rounds": str(len(result.rounds)),
        "speed-up": f"{result.speedup:.2f}×",
        "target": f"{whole_training.TARGET}×",
        "verdict": result.verdict,
    }


def table(rows: list[Cells], markdown: bool) -> str:
    widths = {key: max(len(key), *(len(row[key]) for row in rows)) for key in rows[0]}
    head = [{key: key for key in widths}, {key: "-" * width for key, width in widths.items()}]
    lines = [[row[key].ljust(width) for key, width in widths.items()] for row in head + rows]
    if markdown:
        return "\n".join(f"| {' | '.join(line)} |" for line in lines)
    return "\n".join("  ".join(line).rstrip() for line in lines)


def report(
    latencies: list[Latency],
    cold_starts: list[ColdStart],
    steps: list[Latency],
    trainings: list[whole_training.WholeTraining],
    markdown: bool,
) -> str:
    def named(result: Latency | ColdStart, cells: Cells) -> Cells:
        return {"call": result.row.name, "threads": str(result.threads), **cells}

    sections = {
        LATENCY_NOTE: [named(result, latency_cells(result)) for result in latencies],
        LIMIT_NOTE: [named(result, limit_cells(result)) for result in latencies],
        COLD_START_NOTE: [named(result, cold_start_cells(result)) for result in cold_starts],
        STEP_NOTE: [named(result, step_cells(result)) for result in steps],
        TRAINING_NOTE: [training_cells(result) for result in trainings],
    }
    return "\n\n".join(
        f"{note}\n\n{table(rows, markdown)}" for note, rows in sections.items() if rows
    )
