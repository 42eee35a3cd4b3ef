"""What `export` promises besides its values, which each family's tests compare with Flax."""

import numpy as np
import onnx
import pytest
from judge import assert_says, saved
from small_pi05 import PLAIN, with_module
from small_world_models import ARM, QUADRUPED
from traced import assert_close

from reference.distill import Distill
from reference.exported import run_onnx
from reference.model import set_flags
from reference.recurrent_ppo import RecurrentPPO

OBS = np.linspace(-1, 1, 35, dtype=np.float32).reshape(5, 7)


def test_the_batch_is_free_and_the_noise_may_be_left_out(motoric, small, tmp_path):
    assert motoric.json("export", small.path, tmp_path / "a.onnx")["defaulted"] == ["noise"]
    for inputs in ({"obs": OBS}, {"obs": OBS[:1]}, {"obs": OBS, "noise": OBS[:, :3]}):
        assert_close(run_onnx(tmp_path / "a.onnx", inputs), motoric.run(small.path, inputs))
    model = onnx.load(tmp_path / "a.onnx")
    assert {node.domain for node in model.graph.node} == {""}
    assert model.graph.output[0].type.tensor_type.shape.dim[0].dim_param == "batch"


def test_a_state_must_be_given(motoric, tmp_path):
    policy = saved(
        RecurrentPPO(embedding_size=9, hidden_size=8, actor_widths=(), critic_widths=()), tmp_path
    )
    assert "hidden" not in motoric.json("export", policy.path, tmp_path / "a.onnx")["defaulted"]


def test_weights_may_lie_in_a_file_that_moves_with_the_model(motoric, small, tmp_path):
    (tmp_path / "here").mkdir()
    report = motoric.json("export", small.path, tmp_path / "here/a.onnx", "--external-data")
    assert report["external_data"] == str(tmp_path / "here/a.onnx.data")
    there = (tmp_path / "here").rename(tmp_path / "there")
    assert (there / "a.onnx").stat().st_size < (there / "a.onnx.data").stat().st_size
    assert_close(run_onnx(there / "a.onnx", {"obs": OBS}), motoric.run(small.path, {"obs": OBS}))


@pytest.mark.parametrize(
    "model",
    [Distill(buffer_capacity=None), QUADRUPED, ARM, with_module(PLAIN)],
    ids=lambda x: x.family,
)
def test_every_entry_exports_and_equals_the_engine(motoric, model, tmp_path):
    path, rng = saved(model, tmp_path).path, np.random.default_rng(0)
    flags = set_flags(model.unsaved_settings())
    for name, entry in motoric.json("inspect", path, *flags)["entries"].items():
        inputs = {}
        for key, port in entry.get("inputs", {}).items():
            shape = [2 if isinstance(size, str) else size for size in port["shape"]]
            is_whole = port["dtype"] == "uint8" or any(
                x in key for x in ("mask", "token", "valid", "is_")
            )
            inputs[key] = np.ones(shape, port["dtype"]) if is_whole else rng.uniform(0.1, 1, shape)
        if inputs:
            call = path, inputs, "--entry", name, *flags
            assert_close(motoric.run_export(*call), motoric.run(*call), 1e-4)


def test_a_bad_target_is_named_and_loses_nothing(motoric, small, tmp_path):
    (tmp_path / "in.npz").write_text("mine")
    assert_says(motoric.error("export", small.path, tmp_path / "in.npz"), "does not end in .onnx")
    assert_says(motoric.error("export", small.path, tmp_path / "no/a.onnx"), "no/a.onnx")
    assert_says(motoric.error("export", small.path, tmp_path / "a.onnx", "--entry", "ac"), "'act'")
    assert [(x.name, x.read_text()) for x in tmp_path.iterdir()] == [("in.npz", "mine")]
