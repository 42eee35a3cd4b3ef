"""The time of one call, beside the peers and the machine's limit."""

import contextlib
import dataclasses
import statistics
from typing import NamedTuple

from ours import Ours, Peaks, limits, output_of
from peers import Job, Peer, Timing, start_peer
from rounds import Budget
from rows import Row
from step_rows import StepRow
from work import Work

NEAR_LIMIT = 0.85
TURN_SECONDS = 0.1


class Round(NamedTuple):
    ours: Timing
    peers: dict[tuple[str, str], Timing]  # by the peer's name and its way's
    peaks: Peaks


def typical(timings: list[Timing]) -> Timing:
    return Timing(*map(statistics.median, zip(*timings, strict=True)))


@dataclasses.dataclass(frozen=True)
class Latency:
    row: Row | StepRow
    threads: int
    work: Work
    rounds: list[Round]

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
        if self.threads > 1:
            return "-"  # Targets are for one thread.
        if self.speedup >= self.row.target:
            return "met"
        if self.speedup >= 1 and self.share_of_limit >= NEAR_LIMIT:
            return "met at the limit"
        return "MISSED"


def one_round(ours: Ours, peers: dict[str, Peer], threads: int, work: Work) -> Round:
    """Our turn lies between those of the two things that it is divided by."""
    theirs = {
        (name, way): timing
        for name, peer in peers.items()
        for way, timing in peer.time(TURN_SECONDS).items()
    }
    report = ours.bench(TURN_SECONDS)
    own = Timing(report["p50_us"] / 1e6, report["p99_us"] / 1e6)
    return Round(own, theirs, limits(threads, work.weight_bytes))


def measure_latency(row: Row, ours: Ours, threads: int, budget: Budget) -> Latency:
    job = Job(row.model, row.entry, row.weights(), row.inputs(), threads)
    work = row.work(job.weights, row.batch)
    with contextlib.ExitStack() as stack:
        peers = {name: stack.enter_context(start_peer(name, job)) for name in row.peers}
        output_of(ours.run_command)
        for name, peer in peers.items():
            for way, outputs in peer.outputs.items():
                ours.require_agreement(f"{name} ({way})", outputs)
        return Latency(
            row, threads, work, budget.spend(lambda: one_round(ours, peers, threads, work))
        )
