#!/usr/bin/env python3
"""Check π0.5's recorded images and prompts, and the recorded replies of Jetson-PI's server."""

import argparse
import importlib
import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from reference.model import set_flags
from reference.protocol import serving, unpack


def check_preprocessing(probe: Path, folder: Path, scratch: Path) -> None:
    fixture = json.loads((folder / "fixture.json").read_text())
    recorded = np.load(folder / "resize.npz")
    images = {name: recorded[name] for name in recorded if name.startswith("image_")}
    assert images
    for name, image in images.items():
        expected = recorded[name.replace("image_", "resized_")]
        files = scratch / "in.npz", scratch / "out.npz"
        np.savez(files[0], image=image)
        subprocess.run([probe, "resize", *files, str(len(expected))], check=True)
        np.testing.assert_array_equal(np.load(files[1])["image"], expected, strict=True)

    tokenizer = folder.parent / "serve/files/tokenizer.model"
    for case in fixture["prompts"]:
        command = [probe, "tokens", tokenizer, case["prompt"], *(case["state"] or [])]
        ids = [*map(int, subprocess.check_output([*map(str, command)]).split())]
        assert ids[: case["max_token_len"]] == case["tokens"][: case["valid"]], case["prompt"]
    print(f"PASS {len(images)} images and {len(fixture['prompts'])} prompts")


def check_replies(motoric: Path, folder: Path, checkpoint: Path) -> None:
    fixture = json.loads((folder / "fixture.json").read_text())
    layout = json.loads((folder / fixture["layout"]).read_text())
    importlib.import_module("synth").write(layout, checkpoint, fixture["salt"])
    shutil.copytree(folder / "files", checkpoint, dirs_exist_ok=True, copy_function=shutil.copyfile)
    flags = set_flags(fixture["options"] | {"noise": str(folder / "noise.npz")})
    with serving(motoric, checkpoint, *flags) as server, server.connect() as client:
        for name in (call["name"] for call in fixture["calls"]):
            reply = client.infer((folder / f"{name}.request.msgpack").read_bytes())
            expected = unpack((folder / f"{name}.response.msgpack").read_bytes())
            assert reply.keys() == {*expected, "policy_timing", "server_timing"}, (name, [*reply])
            for key, value in expected.items():
                tolerances = fixture["rtol"], fixture["atol"]
                np.testing.assert_allclose(reply[key], value, *tolerances, err_msg=key, strict=True)
            print(f"PASS {name}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("motoric", type=Path)
    parser.add_argument("shared", type=Path)
    arguments = parser.parse_args()
    motoric, cases = arguments.motoric.resolve(), arguments.shared / "cases/pi05"
    sys.path.append(str(arguments.shared / "tools"))
    with tempfile.TemporaryDirectory() as scratch:
        check_preprocessing(motoric.with_name("openpi_probe"), cases / "preprocess", Path(scratch))
        check_replies(motoric, cases / "serve", Path(scratch, "bundle"))


if __name__ == "__main__":
    main()
