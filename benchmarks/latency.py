"""The time of one call, beside the peers and the machine's limit."""

import collections
import contextlib
import dataclasses
import statistics

from ours import Ours, limits, output_of
from peers import PEERS, Job, Timing, start_peer
from rows import Row, Work

NEAR_LIMIT = 0.85


@dataclasses.dataclass(frozen=True)
class Latency:
    row: Row
    threads: int
    ours: Timing
    peers: dict[str, tuple[str, Timing]]  # each peer's fastest way
    work: Work
    flops_per_second: float
    bytes_per_second: float

    @property
    def limit(self) -> float:
        """Seconds that the arithmetic or the reading takes at the machine's peak."""
        flops, weight_bytes = self.work
        return max(flops / self.flops_per_second, weight_bytes / self.bytes_per_second)

    @property
    def speedup(self) -> float:
        return min(timing.median for _, timing in self.peers.values()) / self.ours.median

    @property
    def verdict(self) -> str:
        if self.threads > 1:
            return "-"  # Targets are for one thread.
        if self.speedup >= self.row.target:
            return "met"
        if self.speedup >= 1 and self.limit / self.ours.median >= NEAR_LIMIT:
            return "met at the limit"
        return "MISSED"


def over_rounds(timings: list[Timing]) -> Timing:
    return Timing(*(statistics.median(column) for column in zip(*timings, strict=True)))


def measure_latency(row: Row, ours: Ours, threads: int, rounds: int, seconds: float) -> Latency:
    """All take turns in each round, so that a machine whose speed drifts treats them alike."""
    job = Job(row.model, row.entry, row.weights(), row.inputs(), threads)
    work = row.work(job.weights, row.batch)
    own, peaks = [], []
    theirs: dict[str, dict[str, list[Timing]]] = {n: collections.defaultdict(list) for n in PEERS}
    with contextlib.ExitStack() as stack:
        peers = {name: stack.enter_context(start_peer(name, job)) for name in PEERS}
        output_of(ours.run_command)
        for name, peer in peers.items():
            for way, outputs in peer.outputs.items():
                ours.require_agreement(f"{name} ({way})", outputs)
        for _ in range(rounds):
            report = ours.bench(seconds)
            own.append(Timing(report["p50_us"] / 1e6, report["p99_us"] / 1e6))
            peaks.append(limits(threads, work.weight_bytes))
            for name, peer in peers.items():
                for way, timing in peer.time(seconds).items():
                    theirs[name][way].append(timing)

    fastest = {
        name: min(((way, over_rounds(ways[way])) for way in ways), key=lambda pair: pair[1].median)
        for name, ways in theirs.items()
    }
    return Latency(
        row,
        threads,
        over_rounds(own),
        fastest,
        work,
        flops_per_second=statistics.median(peak["flops_per_second"] for peak in peaks),
        bytes_per_second=statistics.median(peak["bytes_per_second"] for peak in peaks),
    )
