"""A world model whose trunk motoric has imported from PyTorch's ResNet-18."""

import json
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import numpy.typing as npt


def write_safetensors(path: Path, tensors: Mapping[str, npt.NDArray[Any]]) -> Path:
    header, data = {}, b""
    for name, array in tensors.items():
        kind = f"{array.dtype.kind.upper()}{8 * array.itemsize}"
        offsets = [len(data), len(data) + array.nbytes]
        header[name] = {"dtype": kind, "shape": array.shape, "data_offsets": offsets}
        data += array.tobytes()
    text = json.dumps(header).encode()
    path.write_bytes(len(text).to_bytes(8, "little") + text + data)
    return path


def import_trunk(
    motoric: Path, trunk: Path, images: npt.NDArray[np.uint8], folder: Path, **keys: object
) -> subprocess.CompletedProcess[str]:
    """Trains `folder`/run for one update that changes nothing, on an episode that shows `images`.

    They are [cameras, rows, columns, 3], and `keys` go to model.encoder.trunk.
    """
    steps = 15
    cameras = [{"name": f"camera_{k}", "dim": images.shape[1:]} for k in range(len(images))]
    system = {
        "actions": [{"name": "lift"}],
        "proprio_obs": {"types": [{"name": "height", "dim": 1}]},
        "extero_obs": {"types": cameras},
    }
    (folder / "system.yaml").write_text(json.dumps(system))
    with h5py.File(folder / "raw_data.hdf5", "w") as file:
        for name in ("obs/height", "actions", "reward", "value", "expert_policy_flag"):
            file[f"data/demo_0/{name}"] = np.arange(steps)
        for k, image in enumerate(images):
            file[f"data/demo_0/obs/camera_{k}"] = np.repeat(image[None], steps, 0)
    stack = {"attention": {"layers": 1, "heads": 1}}
    recipe = {
        "family": "world_model",
        "data": "raw_data.hdf5",
        "trunk": str(trunk),
        "updates": 1,
        "model": {
            "dataset": {"history_length": 1, "prediction_length": 1},
            "latent_dim": 4,
            "encoder": {"trunk": keys},
            **dict.fromkeys(("dynamics", "policy", "reward", "value"), stack),
        },
        "training": {"batch_size": 1, "learning_rate": 0, "batch_statistics": False},
    }
    (folder / "recipe.yaml").write_text(json.dumps(recipe))
    words = [motoric, "train", folder / "recipe.yaml", "--out", folder / "run", "--threads", "1"]
    return subprocess.run(list(map(str, words)), capture_output=True, text=True, timeout=300)


def image_features(
    motoric: Path, images: npt.NDArray[np.uint8], folder: Path
) -> npt.NDArray[np.float32]:
    """[cameras, width], from the run that `import_trunk` made."""
    source, target = folder / "in.npz", folder / "out.npz"
    still = np.zeros((1, 2, 1), np.float32)
    np.savez(source, proprio_obs_hist=still, acts_hist=still[:, :1], extero_obs=images[None])
    words = [motoric, "run", folder / "run", "--entry", "encode"]
    words += ["--input", source, "--output", target]
    subprocess.run(list(map(str, words)), check=True, timeout=300)
    with np.load(target) as outputs:
        return np.asarray(outputs["image_features"][0])
