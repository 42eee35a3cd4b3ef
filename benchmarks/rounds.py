"""A shared machine's speed drifts within seconds, so rivals take short turns in many rounds.

Each ratio is taken within a round, and the result is the median of those ratios.
"""

import time
from collections.abc import Callable
from typing import NamedTuple, TypeVar

T = TypeVar("T")


class Budget(NamedTuple):
    seconds: float
    fewest_rounds: int

    def spend(self, one_round: Callable[[], T]) -> list[T]:
        rounds: list[T] = []
        end = time.monotonic() + self.seconds
        while len(rounds) < self.fewest_rounds or time.monotonic() < end:
            rounds.append(one_round())
        return rounds
