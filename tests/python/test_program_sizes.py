"""Counts that need no clock, so that a lost fusion or saving fails. Lower one when it improves."""

import pytest
from judge import saved
from small_pi05 import PLAIN
from small_world_models import ARM, QUADRUPED

import motoric as package
from reference.brax_ppo import BraxPPO
from reference.distill import Distill
from reference.foresight import Foresight
from reference.model import set_flags
from reference.networks import FLAX_NETWORKS
from reference.recurrent_ppo import RecurrentPPO
from reference.residual_ppo import ResidualPPO

TOWERS = {"actor_widths": (64, 64, 64), "critic_widths": ()}
# Steps, operations, and the bytes of all the temporaries.
FAMILIES = {
    "brax_ppo": (BraxPPO(), "act", (6, 191_548, 3_872)),
    "residual_ppo": (ResidualPPO(**TOWERS), "act", (10, 217_928, 8_992)),
    "recurrent_ppo": (
        RecurrentPPO(**TOWERS, embedding_size=64, hidden_size=64),
        "act",
        (20, 217_492, 15_184),
    ),
    "distill": (Distill(buffer_capacity=None, steps=10), "act", (40, 44_053_774, 561_648)),
    "quadruped": (QUADRUPED, "plan", (168, 591_124, 31_208)),
    "arm": (ARM, "plan", (193, 21_483_750, 4_366_520)),
    "foresight": (Foresight(hidden_width=128, width=64), "predict", (85, 1_084_340, 85_972)),
    "pi05": (PLAIN, "sample", (180, 8_328_320, 510_888)),
}
TRACED = {
    "causal transformer": (31, 7_227_136, 242_688),
    "FiLM U-Net, 10 steps": (960, 29_961_920, 1_596_832),
    "NNX MLP": (4, 81_152, 3_072),
}


def size_of(motoric, path, *flags):
    program = motoric.json("bench", path, "--seconds", 0, *flags)["program"]
    return program["steps"], program["operations"], program["temporary_bytes"]


def assert_near(found, pinned):
    """The bytes include some padding, which depends on the processor."""
    assert found[:2] == pinned[:2], found
    assert found[2] == pytest.approx(pinned[2], rel=0.03), found


@pytest.mark.parametrize("name", FAMILIES)
def test_a_familys_program_keeps_its_size(motoric, name, tmp_path):
    model, entry, pinned = FAMILIES[name]
    flags = ["--entry", entry, *set_flags(model.unsaved_settings())]
    assert_near(size_of(motoric, saved(model, tmp_path).path, *flags), pinned)


@pytest.mark.parametrize("name", TRACED)
def test_a_traced_program_keeps_its_size(motoric, name, tmp_path):
    function, params, _ = network = FLAX_NETWORKS[name]()
    package.trace(function, params, **network.inputs(1)).save(tmp_path / "traced")
    assert_near(size_of(motoric, tmp_path / "traced"), TRACED[name])
