"""Calls the original libraries, each in its pinned environment."""

import json
import os
import pathlib
import subprocess
from collections.abc import Sequence
from typing import Any

CACHE = pathlib.Path(os.environ.get("XDG_CACHE_HOME") or pathlib.Path.home() / ".cache") / "motoric"
ORBAX_RELEASES = {"0.11": "judges", "newest": "orbax"}
TABLES = ("leaves", "strings", "empty", "prng_keys")


def python_of(environment: str) -> pathlib.Path:
    return CACHE / f"venv-{environment}/bin/python"


def ask_orbax(environment: str, requests: Sequence[Sequence[object]]) -> Any:
    """The results of functions of orbax_judge.py. One process serves all the requests."""
    return _ask("orbax_judge.py", environment, requests)


def ask_brax(requests: Sequence[Sequence[object]]) -> Any:
    """The same for brax_judge.py."""
    return _ask("brax_judge.py", "brax", requests)


def trace_brax(folder: pathlib.Path) -> Any:
    """What brax_tracer.py prints."""
    return _ask("brax_tracer.py", "brax", [], [folder])


def ask_openpi(*arguments: object) -> Any:
    """What openpi_judge.py prints."""
    return _ask("openpi_judge.py", "openpi", [], arguments)


def _ask(
    judge: str,
    environment: str,
    requests: Sequence[Sequence[object]],
    arguments: Sequence[object] = (),
) -> Any:
    script = pathlib.Path(__file__).with_name(judge)
    text = json.dumps([[str(word) for word in request] for request in requests])
    command = [str(python_of(environment)), "-P", str(script), *map(str, arguments)]
    done = subprocess.run(command, input=text, capture_output=True, text=True, timeout=900)
    if done.returncode != 0:
        raise RuntimeError(done.stderr)
    return json.loads(done.stdout.splitlines()[-1])  # Some libraries print as they are imported.


def tables_of(report: dict[str, Any]) -> dict[str, Any]:
    """The part of `motoric inspect --sha256 --json` that a judge's summary must equal."""
    tables = {name: report.get(name, {}) for name in TABLES}
    fields = ("dtype", "shape", "sha256")
    tables["leaves"] = {k: {f: leaf[f] for f in fields} for k, leaf in tables["leaves"].items()}
    return tables
