"""The benchmark's judgement and its peers. Nothing here is timed."""

import dataclasses

import jax
import numpy as np
import pytest

from latency import Latency
from peers import Job, Timing, onnx_runtime_ways
from reference.model import entry_function
from rows import ROWS, Row, Work

GO2 = ROWS[0]


@pytest.mark.parametrize(
    ("best_peer", "flops", "weight_bytes", "verdict"),
    [
        (200, 1, 1, "met"),
        (199, 84, 84, "MISSED"),
        (100, 85, 1, "met at the limit"),
        (100, 1, 85, "met at the limit"),
        (99, 100, 100, "MISSED"),
    ],
)
def test_a_target_is_met_by_its_ratio_or_near_the_limit(best_peer, flops, weight_bytes, verdict):
    peers = {"slow": ("", Timing(900, 900)), "best": ("", Timing(best_peer, 900))}
    result = Latency(GO2, 1, Timing(100, 900), peers, Work(flops, weight_bytes), 1, 1)
    assert (GO2.target, result.verdict) == (2, verdict)


def test_the_limit_counts_only_the_weights_that_the_action_needs():
    size = 48 * 512 + 512 * 256 + 256 * 128 + 128 * 12
    assert GO2.work(GO2.weights(), 3) == Work(flops=2 * 3 * size, weight_bytes=4 * size)


def shrunk(row: Row) -> Row:
    sizes = {
        "actor_widths": (9, 8, 7),
        "critic_widths": (),
        "embedding_size": 6,
        "hidden_size": 5,
    }
    model = row.model.clone(**{k: v for k, v in sizes.items() if hasattr(row.model, k)})
    return dataclasses.replace(row, model=model)


@pytest.mark.parametrize("row", [shrunk(row) for row in ROWS], ids=lambda row: row.name)
def test_onnx_runtime_computes_what_flax_does(row):
    job = Job(row.model, row.entry, row.weights(), row.inputs(), threads=1)
    expected = jax.jit(entry_function(row.model, row.entry))(job.weights, job.inputs)
    for way in onnx_runtime_ways(job):
        for got, name in zip(way.call(), sorted(expected), strict=True):
            np.testing.assert_allclose(got, expected[name], atol=2e-5)
