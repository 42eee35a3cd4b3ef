"""A ResNet-18 in PyTorch's names and order becomes the cameras' trunk."""

import numpy as np
import pytest
from flax.traverse_util import unflatten_dict
from judge import jit

from reference.world_model.sensors import IMAGENET_MEAN, IMAGENET_STD, ResNet18
from reference.world_model.torch_trunk import image_features, import_trunk, write_safetensors

WIDTHS = (3, 4, 5, 6)
IMAGES = np.random.default_rng(0).integers(0, 256, (2, 20, 34, 3), np.uint8)


def narrow_resnet():
    """The same weights for PyTorch and for Flax."""
    random = np.random.default_rng(1)
    torch = {"fc.weight": np.ones((9, WIDTHS[-1]), "f4"), "fc.bias": np.ones(9, "f4")}
    flax = {}

    def add(conv, norm, inputs, outputs, size):
        def ours(name, kind):
            return (
                *name.replace(f"downsample.{int(kind == 'bn')}", f"downsample_{kind}").split("."),
            )

        kernel = random.normal(size=(outputs, inputs, size, size)).astype("f4") / size / inputs**0.5
        torch[f"{conv}.weight"] = kernel
        flax[*ours(conv, "conv"), "kernel"] = kernel.transpose(2, 3, 1, 0)
        torch[f"{norm}.num_batches_tracked"] = np.array(7)
        names = {"weight": "scale", "bias": "bias", "running_mean": "mean", "running_var": "var"}
        for theirs, name in names.items():
            values = random.uniform(0.5, 1.5, outputs).astype("f4")
            torch[f"{norm}.{theirs}"] = flax[*ours(norm, "bn"), name] = values

    add("conv1", "bn1", 3, WIDTHS[0], 7)
    for stage, (before, width) in enumerate(zip((WIDTHS[0], *WIDTHS), WIDTHS, strict=False), 1):
        for block, inputs in ((f"layer{stage}.0", before), (f"layer{stage}.1", width)):
            add(f"{block}.conv1", f"{block}.bn1", inputs, width, 3)
            add(f"{block}.conv2", f"{block}.bn2", width, width, 3)
            if inputs != width:
                add(f"{block}.downsample.0", f"{block}.downsample.1", inputs, width, 1)
    return torch, unflatten_dict(flax)


TORCH, FLAX = narrow_resnet()


def test_each_cameras_trunk_computes_what_flax_does(motoric, tmp_path):
    file = write_safetensors(tmp_path / "model.safetensors", TORCH)
    done = import_trunk(motoric.path, file, IMAGES, tmp_path, widths=WIDTHS, shared=False)
    assert done.returncode == 0, done.stderr
    pixels = (IMAGES.astype("f4") / 255 - IMAGENET_MEAN) / IMAGENET_STD
    expected = jit(ResNet18(WIDTHS).apply)({"params": FLAX}, pixels)
    assert np.abs(expected[0] - expected[1]).max() > 0.01
    np.testing.assert_allclose(image_features(motoric.path, IMAGES, tmp_path), expected, 1e-4, 1e-4)


@pytest.mark.parametrize(
    ("change", "phrase"),
    [
        (
            {"conv1.weight": np.ones((64, 3, 7, 7), "f4")},
            "but the model's trunk needs [3, 3, 7, 7]",
        ),
        ({"layer1.2.bn1.bias": np.ones(3, "f4")}, "'layer1.2.bn1.bias', which is no part of"),
        ({"bn1.running_var": None}, "has no 'bn1.running_var'"),
        ({"bn1.bias": np.full(3, np.nan, "f2")}, "'bn1.bias' holds NaN"),
    ],
)
def test_another_network_is_refused(motoric, tmp_path, change, phrase):
    tensors = {name: array for name, array in (TORCH | change).items() if array is not None}
    file = write_safetensors(tmp_path / "model.safetensors", tensors)
    done = import_trunk(motoric.path, file, IMAGES, tmp_path, widths=WIDTHS)
    assert done.returncode == 1
    assert f"{file}: " in done.stderr
    assert phrase in done.stderr
