"""A program that is slow to start, so it stays for all the rounds and sleeps between its turns."""

import contextlib
import json
import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from ours import Command

Ask = Callable[[str], Any]

# Or XLA would give its large buffers back to the system after each call, and fault them in again.
KEEP_MEMORY = {
    "MALLOC_ARENA_MAX": "1",
    "MALLOC_MMAP_MAX_": "0",
    "MALLOC_TRIM_THRESHOLD_": str(2**40),
}


@contextlib.contextmanager
def start_rival(command: Command, environment: Mapping[str, str]) -> Iterator[Ask]:
    """The program answers each line of its input with a line of JSON, and may print others."""
    pipe = subprocess.PIPE
    with (
        tempfile.TemporaryFile("w+") as errors,
        subprocess.Popen(
            command,
            bufsize=0,
            stdin=pipe,
            stdout=pipe,
            stderr=errors,
            env={**os.environ, **environment},
        ) as process,
    ):

        def ask(line: str) -> Any:
            assert process.stdin is not None
            assert process.stdout is not None
            with contextlib.suppress(BrokenPipeError):
                process.stdin.write(f"{line}\n".encode())
            if not (answer := next((a for a in process.stdout if a.startswith(b"{")), None)):
                status = process.wait()
                errors.seek(0)
                raise SystemExit(f"{command[0]} ended with status {status}:\n{errors.read()}")
            time.sleep(0.1)  # Idle workers spin for a while before they sleep.
            return json.loads(answer)

        try:
            yield ask
        finally:
            process.kill()
