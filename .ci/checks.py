"""Runs a script's checks, so that one that fails does not hide the others."""

import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path


def run_checks(checks: Mapping[str, Callable[[Path], None]]) -> int:
    """Gives each a new folder, and returns the exit status."""
    failures = 0
    for name, check in checks.items():
        with tempfile.TemporaryDirectory() as scratch:
            try:
                check(Path(scratch))
            except AssertionError as error:
                failures += 1
                print(f"FAIL {name}: {error}")
    print(f"{len(checks) - failures} passed, {failures} failed")
    return 1 if failures else 0
