"""Times `motoric serve` beside a server in Python, and then watches it under 200 clients.

Ends with status 1 if a target is missed. Close other programs first.
"""

import argparse
import pathlib
import statistics
import sys
import tempfile

import numpy as np

from crowd import Crowd
from jax_server import GO2
from machine import pinned, processor_name
from ours import BUILD, output_of
from reference.model import random_weights
from reference.protocol import Server, pack, serving, started
from reference.recurrent_ppo import RecurrentPPO
from report import Cells, table
from rows import cached_checkpoint

TARGET = 3
CROWD = 200
RECURRENT = RecurrentPPO(
    observation_size=48,
    action_size=12,
    embedding_size=128,
    hidden_size=256,
    actor_widths=(128,),
    critic_widths=(),
)


def compare(ours: Server, python: Server, rounds: int, scratch: pathlib.Path) -> list[Cells]:
    request = pack({name: array[0] for name, array in GO2.inputs().items()})
    (scratch / "request").write_bytes(request)
    actions = (server.infer(request)["action"] for server in (ours, python))
    np.testing.assert_allclose(next(actions), next(actions), atol=GO2.tolerance)

    def rate(server: Server, clients: int) -> float:
        arguments = map(str, (server.port, scratch / "request", clients, 0.5))
        return float(output_of([BUILD / "benchmarks/request_rate", *arguments]))

    rows = []
    for clients in 1, 8, CROWD:
        turns = [(rate(ours, clients), rate(python, clients)) for _ in range(rounds)]
        speedup = statistics.median(mine / theirs for mine, theirs in turns)
        rows.append(
            {
                "clients": str(clients),
                "motoric": f"{statistics.median(turn[0] for turn in turns):,.0f}",
                "Python": f"{statistics.median(turn[1] for turn in turns):,.0f}",
                "speed-up": f"{speedup:.2f}×",
                "target": f"{TARGET}×",
                "verdict": "met" if speedup >= TARGET else "MISSED",
            }
        )
    return rows


def soak(server: Server, seconds: float) -> list[Cells]:
    """In six parts, each with new connections. Memory is flat if it grows by 1 MiB at most."""
    crowd, answers, sizes = Crowd(RECURRENT, random_weights(RECURRENT), CROWD), 0, []
    for _ in range(6):
        answers += crowd.play(server, seconds / 6)
        sizes.append(server.metrics()["process_resident_memory_bytes"] / 2**20)
    return [
        {
            "clients": str(CROWD),
            "right answers": f"{answers:,}",
            "MiB after each sixth": ", ".join(f"{size:.1f}" for size in sizes),
            "verdict": "met" if max(sizes) <= sizes[0] + 1 else "MISSED",
        }
    ]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--rounds", type=int, default=9, help="turns that each contender gets (default: 9)")
    add("--seconds", type=float, default=60, help="of the 200 clients (default: 60)")
    add("--markdown", action="store_true", help="print the tables in Markdown")
    add("--cache", type=pathlib.Path, required=True, help="keeps the checkpoints")
    args = parser.parse_args()

    motoric, peer = BUILD / "motoric", pathlib.Path(__file__).with_name("jax_server.py")
    with (
        pinned(2),
        tempfile.TemporaryDirectory() as scratch,
        serving(motoric, GO2.checkpoint(args.cache)) as ours,
        started(sys.executable, peer) as python,
    ):
        rates = compare(ours, python, args.rounds, pathlib.Path(scratch))
    print(f"{processor_name()}; two cores, which the clients share. Requests a second:\n")
    print(table(rates, args.markdown), end="\n\n", flush=True)
    with serving(motoric, cached_checkpoint(RECURRENT, args.cache)) as ours:
        soaked = soak(ours, args.seconds)
    print(table(soaked, args.markdown))
    return int(any(row["verdict"] == "MISSED" for row in rates + soaked))


if __name__ == "__main__":
    sys.exit(main())
