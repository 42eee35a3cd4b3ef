"""What the scripts that check recorded cases share."""

import subprocess
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path


def succeed(*words: object) -> str:
    """Gives a command's output. If it fails, so does the check, with what it said."""
    command = [str(word) for word in words]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, f"{' '.join(command)}\n{done.stderr}"
    return done.stdout


def run_checks(checks: Mapping[str, Callable[[Path], None]]) -> int:
    """Gives each a new folder, and returns the exit status. One that fails hides no other."""
    failures = 0
    for name, check in checks.items():
        with tempfile.TemporaryDirectory() as scratch:
            try:
                check(Path(scratch))
            except (AssertionError, subprocess.CalledProcessError) as error:
                failures += 1
                print(f"FAIL {name}: {error}")
    print(f"{len(checks) - failures} passed, {failures} failed")
    return 0 if checks and not failures else 1
