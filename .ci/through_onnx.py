#!/usr/bin/env python3
"""Stands for the command in check.py, and answers `run` by ONNX Runtime, from an export."""

import argparse
import pathlib
import subprocess
import tempfile

import numpy as np

from reference.exported import run_onnx

MOTORIC = pathlib.Path(__file__).resolve().parents[1] / "build/motoric"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("command", "checkpoint", "--input", "--output"):
        parser.add_argument(name)
    args, flags = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as folder, np.load(args.input) as given:
        model = f"{folder}/model.onnx"
        subprocess.run(
            [MOTORIC, "export", args.checkpoint, model, "--input", args.input, *flags], check=True
        )
        np.savez(args.output, **run_onnx(model, given))


if __name__ == "__main__":
    main()
