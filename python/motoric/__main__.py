"""The `motoric` command, which is a program of its own in the package."""

import os
import pathlib
import signal
import sys


def main() -> None:
    # Python ignores these, and the program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(pathlib.Path(__file__).parent / "bin/motoric", ["motoric", *sys.argv[1:]])


if __name__ == "__main__":
    main()
