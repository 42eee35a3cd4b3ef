"""Lists the lines of src/ that no test ran, from the counters in a build with --coverage.

It reads gcov's JSON, since gcovr wants one folder that all the paths of a unit start from. Here a
unit names its sources from the root, and its headers from the build, through the layers' links.
"""

import argparse
import collections
import json
import pathlib
import subprocess
import sys

ROOT = pathlib.Path(__file__).resolve().parents[1]
SOURCES = ROOT / "src"


def lines_that_ran(build: pathlib.Path) -> dict[pathlib.Path, dict[int, bool]]:
    """For each line with code, whether it ran in any of the units that include it."""
    ran: dict[pathlib.Path, dict[int, bool]] = collections.defaultdict(dict)
    for unit in build.rglob("*.gcno"):
        gcov = subprocess.run(["gcov", "--json-format", "--stdout", unit], capture_output=True)
        if gcov.returncode != 0:
            sys.exit(f"{unit}: {gcov.stderr.decode()}")
        for file in json.loads(gcov.stdout)["files"]:
            path = ((ROOT if file["file"].startswith("src/") else build) / file["file"]).resolve()
            if not path.is_relative_to(SOURCES):
                continue
            for line in file["lines"]:
                number = line["line_number"]
                ran[path][number] = ran[path].get(number, False) or line["count"] != 0
    return ran


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=pathlib.Path)
    parser.add_argument("--least", type=float, default=0, help="fail below this percentage")
    arguments = parser.parse_args()

    total = missed = 0
    for path, lines in sorted(lines_that_ran(arguments.build).items()):
        numbers = sorted(number for number, has_run in lines.items() if not has_run)
        if numbers:
            print(f"{path.relative_to(ROOT)}:", *numbers)
        total += len(lines)
        missed += len(numbers)
    if total == 0:
        sys.exit(f"{arguments.build} has no counters; run `make coverage`")
    percentage = 100 * (total - missed) / total
    print(f"{total - missed:,} of {total:,} lines ran: {percentage:.1f}%")
    return 0 if percentage >= arguments.least else 1


if __name__ == "__main__":
    sys.exit(main())
