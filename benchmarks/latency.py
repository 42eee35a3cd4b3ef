"""The time of one call, beside the peers and the machine's limit."""

import contextlib
import dataclasses
import statistics
from collections.abc import Mapping
from types import MappingProxyType
from typing import NamedTuple

import numpy as np

from machine import on_cpus
from ours import Ours, Peaks, limits
from peers import Job, Peer, Timing, start_peer
from rounds import Budget
from rows import Narrow, Row
from step_rows import StepRow
from work import Work

NEAR_LIMIT = 0.85
LEAST_THREAD_GAIN = 1.7
MOST_AVX2_RATIO = 2.1
MOST_ERROR = 0.1  # beyond which a narrow precision is taken to be broken
TURN_SECONDS = 0.1
BYTES = {"float32": 4, "float16": 2, "bfloat16": 2, "int8": 1}


class Round(NamedTuple):
    ours: Timing
    peers: dict[tuple[str, str], Timing]  # by the peer's name and its way's
    peaks: Peaks
    others: Mapping[str, float] = MappingProxyType({})  # our median under other conditions


class Errors(NamedTuple):
    """In the root mean square, as shares of the float32 output's."""

    ours: float = 0
    theirs: float | None = None  # of a peer that is narrow too


def typical(timings: list[Timing]) -> Timing:
    return Timing(*map(statistics.median, zip(*timings, strict=True)))


@dataclasses.dataclass(frozen=True)
class Latency:
    row: Row | StepRow
    threads: int
    work: Work
    rounds: list[Round]
    precision: str = "float32"
    errors: Errors = dataclasses.field(default_factory=Errors)

    def ratio_with(self, condition: str) -> float | None:
        """Our time under that condition, over our usual time."""
        if condition not in self.rounds[0].others:
            return None
        return statistics.median(r.others[condition] / r.ours.median for r in self.rounds)

    @property
    def misses_second_thread(self) -> bool:
        """Of a call above a millisecond that arithmetic bounds, and not memory."""
        flops, weight_bytes = (x / peak for x, peak in zip(self.work, self.peaks, strict=True))
        is_judged = self.ours.median > 1e-3 and flops > weight_bytes
        return is_judged and (self.ratio_with("two threads") or 0) > 1 / LEAST_THREAD_GAIN

    @property
    def misses_avx2(self) -> bool:
        return (self.ratio_with("AVX2") or 0) > MOST_AVX2_RATIO

    @property
    def ours(self) -> Timing:
        return typical([r.ours for r in self.rounds])

    @property
    def peaks(self) -> Peaks:
        return Peaks(*map(statistics.median, zip(*(r.peaks for r in self.rounds), strict=True)))

    def fastest_way(self, peer: str) -> tuple[str, Timing]:
        way = min((way for way in self.rounds[0].peers if way[0] == peer), key=self._speedup_over)
        return way[1], typical([r.peers[way] for r in self.rounds])

    def limit(self, peaks: Peaks) -> float:
        """Seconds that the arithmetic or the reading takes at the machine's peak."""
        flops, weight_bytes = self.work
        return max(flops / peaks.flops_per_second, weight_bytes / peaks.bytes_per_second)

    @property
    def share_of_limit(self) -> float:
        return statistics.median(self.limit(r.peaks) / r.ours.median for r in self.rounds)

    def _speedup_over(self, way: tuple[str, str]) -> float:
        return statistics.median(r.peers[way].median / r.ours.median for r in self.rounds)

    @property
    def speedup(self) -> float:
        """Over the way that is best in all: the best of each round would favour a lucky turn."""
        return min(map(self._speedup_over, self.rounds[0].peers))

    @property
    def verdict(self) -> str:
        if self.threads > 1 or self.row.target == 0:
            return "-"  # Targets are for one thread.
        if self.errors.ours > (self.errors.theirs or MOST_ERROR):
            return "MISSED"
        if self.speedup >= self.row.target:
            return "met"
        if self.speedup >= 1 and self.share_of_limit >= NEAR_LIMIT:
            return "met at the limit"
        return "MISSED"


def our_turn(ours: Ours, *flags: str) -> Timing:
    report = ours.bench(TURN_SECONDS, *flags)
    return Timing(report["p50_us"] / 1e6, report["p99_us"] / 1e6)


def narrowed(work: Work, precision: str) -> Work:
    return Work(work.flops, work.weight_bytes * BYTES[precision] // 4)


def one_round(
    ours: Ours,
    peers: dict[str, Peer],
    threads: int,
    work: Work,
    variants: list[Narrow],
    cpus: list[int],
) -> list[Round]:
    """Our turn lies between those of the two things that it is divided by."""
    theirs = {
        (name, way): timing
        for name, peer in peers.items()
        for way, timing in peer.time(TURN_SECONDS).items()
    }
    rounds = []
    for precision, _, rivals in variants:
        setting, others = f"--set=precision={precision}", {}
        own = our_turn(ours, setting)
        peaks = limits(threads, narrowed(work, precision).weight_bytes, precision)
        if threads == 1 and len(cpus) > 1:
            with on_cpus(cpus[:2]):
                others["two threads"] = our_turn(ours.on_threads(2), setting).median
        if precision == "float32" and ours.has_avx512:
            others["AVX2"] = our_turn(ours, "--set=instruction_set=avx2").median
        rounds.append(
            Round(own, {way: t for way, t in theirs.items() if way[0] in rivals}, peaks, others)
        )
    return rounds


def error_of(outputs: list[np.ndarray], exact: list[np.ndarray]) -> float:
    """Of the first output by name, which is the action where there is one."""
    return float(np.sqrt(np.mean((outputs[0] - exact[0]) ** 2) / np.mean(exact[0] ** 2)))


def measure_latency(
    row: Row, ours: Ours, threads: int, budget: Budget, cpus: list[int]
) -> list[Latency]:
    """In float32, and then in each of the row's narrow precisions."""
    job = Job(row.model, row.entry, row.weights(), row.inputs(), threads)
    work, variants = row.work(job.weights, row.batch), [Narrow("float32", row.target), *row.narrow]
    with contextlib.ExitStack() as stack:
        names = dict.fromkeys(name for variant in variants for name in variant.peers)
        peers = {name: stack.enter_context(start_peer(name, job)) for name in names}
        *found, exact = (
            ours.outputs(f"--set=precision={x.precision}") for x in [*variants, variants[0]]
        )
        for name in row.peers:
            for way, outputs in peers[name].outputs.items():
                ours.require_agreement(f"{name} ({way})", outputs)
        rounds = budget.spend(lambda: one_round(ours, peers, threads, work, variants, cpus))
    results = []
    for i, (precision, target, rivals) in enumerate(variants):
        theirs = [
            error_of(x, exact)
            for name in set(rivals) - {*row.peers}
            for x in peers[name].outputs.values()
        ]
        own = dataclasses.replace(row, target=target, peers=rivals)
        errors = Errors(error_of(found[i], exact), min(theirs, default=None))
        results.append(
            Latency(
                own, threads, narrowed(work, precision), [r[i] for r in rounds], precision, errors
            )
        )
    return results
