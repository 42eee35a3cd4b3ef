"""The benchmark's judgement and its peers. Nothing here is timed."""

import dataclasses

import jax
import numpy as np
import pytest
from flax.traverse_util import unflatten_dict
from small_world_models import BLIND

from jax_ppo import draw_minibatch, predict
from latency import Errors, Latency, Round
from ours import Peaks
from peers import Job, Timing, onnx_runtime_ways
from reference.distill import Sizes
from reference.model import entry_function, random_weights, weight_shapes
from rounds import Budget
from rows import ROWS, Row
from step_rows import STEP_ROWS, newton_schulz_flops
from step_time import measure_step, require_same_change
from whole_training import require_same_sizes
from work import Work

GO2 = ROWS[0]


def round_of(ours, best_peer, peak=1):
    peers = {("slow", ""): Timing(900, 900), ("best", ""): Timing(best_peer, 900)}
    return Round(Timing(ours, 900), peers, Peaks(peak, peak))


@pytest.mark.parametrize(
    ("best_peer", "flops", "weight_bytes", "verdict"),
    [
        (250, 1, 1, "met"),
        (249, 84, 84, "MISSED"),
        (100, 85, 1, "met at the limit"),
        (100, 1, 85, "met at the limit"),
        (99, 100, 100, "MISSED"),
    ],
)
def test_a_target_is_met_by_its_ratio_or_near_the_limit(best_peer, flops, weight_bytes, verdict):
    result = Latency(GO2, 1, Work(flops, weight_bytes), [round_of(100, best_peer)])
    assert (GO2.target, result.verdict) == (2.5, verdict)


def test_a_narrow_peer_must_not_be_more_accurate():
    rounds = [round_of(100, 900)]
    verdicts = [Latency(GO2, 1, Work(1, 1), rounds, "int8", Errors(e, 2)).verdict for e in (2, 3)]
    assert verdicts == ["met", "MISSED"]


def test_ratios_are_taken_within_a_round_so_that_drift_cancels():
    """The machine halves its speed within the second round: the medians' ratio would be 1."""
    rounds = [round_of(100, 200), round_of(200, 200), round_of(200, 400, peak=0.5)]
    result = Latency(GO2, 1, Work(80, 1), rounds)
    assert (result.speedup, result.share_of_limit) == (2, 0.8)


def test_a_row_gets_its_fewest_rounds_however_little_time_it_has():
    assert Budget(seconds=0, fewest_rounds=3).spend(lambda: "round") == ["round"] * 3


@pytest.mark.parametrize(
    ("name", "flops", "weight_bytes"),
    [
        # Counted by hand: 19.2 M and 4.5 M for the blocks, 1.4 M around them, 6.64 M a step.
        ("distill", 91.5e6, 2.57e6),
        # 10.88 G for the three images, and 850 candidates of 2.54 M.
        ("manipulation", 13.04e9, 47.9e6),
        # 3622 candidates of 10.33 M.
        ("plan, Go2", 37.4e9, 2.6e6),
        # 0.25 G on the hidden rows, 0.32 G after them; 46 MB in the reducer, 118 MB after it.
        ("foresight", 0.57e9, 164.5e6),
    ],
)
def test_the_limit_counts_the_work_that_is_left_after_every_saving(name, flops, weight_bytes):
    (row,) = (row for row in ROWS if name in row.name)
    shapes = unflatten_dict(weight_shapes(row.model, row.entry, row.inputs()))
    assert row.work(shapes, 1) == pytest.approx((flops, weight_bytes), rel=0.01)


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


@pytest.mark.parametrize(
    "row", [shrunk(row) for row in ROWS if "ppo" in row.name], ids=lambda row: row.name
)
def test_onnx_runtime_computes_what_flax_does(row):
    job = Job(row.model, row.entry, row.weights(), row.inputs(), threads=1)
    expected = jax.jit(entry_function(row.model, row.entry))(job.weights, job.inputs)
    for way in onnx_runtime_ways(job):
        for got, name in zip(way.call(), sorted(expected), strict=True):
            np.testing.assert_allclose(got, expected[name], atol=2e-5)


def small_step(row):
    sizes = {"observation_size": 11, "action_size": 3, "critic_widths": (9, 8)}
    return dataclasses.replace(
        shrunk(row), model=shrunk(row).model.clone(**sizes), sequences=6, steps=4
    )


SMALL_STUDENT = Sizes(3, 2, 2, 5, (8, 8, 1), 2, 32, 1, 2, 6, 5, 4, 2, (3, 4), (5, 6), (2, 2))
SMALL_STEPS = (
    *map(small_step, STEP_ROWS[:2]),
    dataclasses.replace(STEP_ROWS[2], model=STEP_ROWS[2].model.clone(sizes=SMALL_STUDENT), batch=4),
    dataclasses.replace(STEP_ROWS[3], model=BLIND, batch=4),
)


@pytest.mark.parametrize("row", SMALL_STEPS, ids=lambda row: row.name)
def test_the_timed_steps_agree_on_the_loss_and_the_new_weights(row, tmp_path):
    assert len(measure_step(row, 1, Budget(0, 1), tmp_path / "cache", tmp_path).rounds) == 1


def test_the_peers_faster_loop_gives_the_means_of_the_reference():
    row = small_step(STEP_ROWS[1])
    weights = random_weights(row.model)
    batch = draw_minibatch(row, weights)
    inputs = {name: batch[name] for name in ("obs", "hidden", "reset")}
    expected = entry_function(row.model, "unroll")(weights, inputs)["action"]
    np.testing.assert_allclose(
        predict(row.model, weights, batch)[0], expected.reshape(-1, 3), atol=1e-5
    )


@pytest.mark.parametrize("ours", [1, 1.00105, np.nan])
def test_a_step_that_is_skipped_or_differs_is_refused(ours):
    with pytest.raises(SystemExit, match="disagree on kernel"):
        require_same_change(*({"kernel": np.full(4, value)} for value in (1, ours, 1.001)))


def test_trainings_of_other_sizes_are_not_compared():
    with pytest.raises(SystemExit, match="into line"):
        require_same_sizes({"steps": 8, "kernels": [[50, 4]]}, {"steps": 8, "kernels": [[48, 4]]})


def test_the_limit_of_a_step_counts_what_is_left_after_every_saving():
    """14.67 M weights in three products, less one for the 5.92 M that read the observation."""
    row = STEP_ROWS[0]
    flops = 2 * 1280 * (3 * 14.67e6 - 5.92e6)
    assert row.work(random_weights(row.model)["params"]).flops == pytest.approx(flops, rel=0.01)
    assert newton_schulz_flops(10, 10) == 5 * 4 * 10**3
    assert newton_schulz_flops(10, 20) == 26 * 10**3
