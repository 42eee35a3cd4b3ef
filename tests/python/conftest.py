"""What every test of the command line shares."""

import dataclasses
import json
import os
import pathlib
import subprocess
import tempfile

import numpy as np
import pytest
from judge import Saved, saved

from reference.exported import run_onnx
from reference.mlp_ppo import MlpPPO

ROOT = pathlib.Path(__file__).resolve().parents[2]


@dataclasses.dataclass(frozen=True)
class Motoric:
    """The built command. Arguments may be paths or numbers."""

    path: pathlib.Path

    def __call__(self, *arguments, status=0, **options) -> subprocess.CompletedProcess[str]:
        """Runs the command and asserts its exit status. `options` go to `subprocess.run`."""
        words = [str(word) for word in (self.path, *arguments)]
        done = subprocess.run(words, capture_output=True, text=True, timeout=600, **options)
        assert done.returncode == status, f"{' '.join(words)}\n{done.stdout}{done.stderr}"
        return done

    def json(self, *arguments, **options) -> dict:
        """What the command prints with `--json`."""
        return json.loads(self(*arguments, "--json", **options).stdout)

    def error(self, *arguments, **options) -> str:
        """The message of a command that must fail with status 1."""
        return self(*arguments, status=1, **options).stderr

    def run(self, checkpoint, inputs, *flags, save=np.savez) -> dict[str, np.ndarray]:
        """The outputs of `motoric run`."""
        with tempfile.TemporaryDirectory() as folder:
            source, target = f"{folder}/in.npz", f"{folder}/out.npz"
            save(source, **inputs)
            self("run", checkpoint, "--input", source, "--output", target, *flags)
            with np.load(target) as outputs:
                return dict(outputs)

    def run_export(self, checkpoint, inputs, *flags) -> dict[str, np.ndarray]:
        """The same from ONNX Runtime."""
        with tempfile.TemporaryDirectory() as folder:
            np.savez(f"{folder}/in.npz", **inputs)
            self("export", checkpoint, f"{folder}/a.onnx", "--input", f"{folder}/in.npz", *flags)
            return run_onnx(f"{folder}/a.onnx", inputs)


@pytest.fixture(scope="session")
def motoric() -> Motoric:
    path = pathlib.Path(os.environ.get("MOTORIC", ROOT / "build/motoric")).resolve()
    if not path.is_file():
        pytest.exit(f"{path} does not exist; run `make`, or set MOTORIC to the command", 1)
    return Motoric(path)


@pytest.fixture(scope="session")
def examples() -> pathlib.Path:
    return ROOT / "examples"


@pytest.fixture(scope="session")
def small(tmp_path_factory) -> Saved:
    """A checkpoint that tests share, and so must not change."""
    model = MlpPPO(
        observation_size=7,
        action_size=3,
        actor_widths=(40, 24),
        critic_widths=(16,),
        activation="elu",
    )
    return saved(model, tmp_path_factory.mktemp("small"))


@pytest.fixture
def refusal(motoric, small, tmp_path):
    """The message of a `run` that must fail and leave an earlier output as it was."""

    def run(*flags, checkpoint=small.path, inputs=None):
        source, target = tmp_path / "in.npz", tmp_path / "out.npz"
        if isinstance(inputs, bytes):
            source.write_bytes(inputs)
        else:
            np.savez(source, **(inputs or {"obs": np.ones((2, 7), np.float32)}))
        target.write_text("earlier")
        done = motoric("run", checkpoint, "--input", source, "--output", target, *flags, status=1)
        assert (done.stdout, target.read_text()) == ("", "earlier")
        # These folders hold the test's name and a number, which a pattern could match by chance.
        return done.stderr.replace(str(tmp_path), "").replace(str(tmp_path.parent), "")

    return run
