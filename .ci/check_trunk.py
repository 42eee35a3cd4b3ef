#!/usr/bin/env python3
"""Check that timm's ResNet-18, as a world model's trunk, names photographs with its classifier."""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import huggingface_hub
import numpy as np
import numpy.typing as npt
import PIL.Image
import PIL.ImageOps

from reference.world_model.torch_trunk import image_features, import_trunk

MODEL = "timm/resnet18.a1_in1k"
# Two of scikit-image's samples, both CC0, and the classes of ImageNet that name them rightly.
PHOTOGRAPHS = {
    "chelsea.png": {281: "tabby cat", 282: "tiger cat", 285: "Egyptian cat"},
    "coffee.png": {967: "espresso", 968: "cup"},
}


def load(path: Path) -> npt.NDArray[np.uint8]:
    with PIL.Image.open(path) as image:
        return np.asarray(PIL.ImageOps.fit(image.convert("RGB"), (224, 224)))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("motoric", type=Path)
    parser.add_argument("samples", type=Path, help="scikit-image's skimage/data")
    parser.add_argument("--cache", type=Path, help="where the model is downloaded to")
    arguments = parser.parse_args()
    motoric = arguments.motoric.resolve()
    trunk = huggingface_hub.hf_hub_download(MODEL, "model.safetensors", cache_dir=arguments.cache)
    images = np.stack([load(arguments.samples / name) for name in PHOTOGRAPHS])

    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        done = import_trunk(motoric, Path(trunk).absolute(), images, folder, shared=True)
        if done.returncode != 0:
            sys.exit(done.stderr)
        features = image_features(motoric, images, folder)
        subprocess.run([motoric, "convert", trunk, folder / "timm.npz"], check=True)
        with np.load(folder / "timm.npz") as timm:
            logits = features @ timm["fc.weight"].T + timm["fc.bias"]

    status = 0
    for (name, classes), row in zip(PHOTOGRAPHS.items(), logits, strict=True):
        best = int(row.argmax())
        certainty = 1 / np.exp(row - row[best]).sum()
        print(f"{name}: class {best}, {classes.get(best, 'which is WRONG')} ({certainty:.0%})")
        status |= best not in classes
    return status


if __name__ == "__main__":
    sys.exit(main())
