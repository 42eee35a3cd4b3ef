#!/usr/bin/env python3
"""Check all but the arrays of each corpus checkpoint: strings, empty nodes, typed keys, and path.

Every `expected.json` below CORPUS_DIR is compared with `MOTORIC inspect CHECKPOINT --json`.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path

TABLES = ("strings", "empty", "prng_keys", "unreadable")


def find_mismatches(motoric: Path, expected_file: Path) -> list[str]:
    """Describe each way in which the command's answer differs from the expected one."""
    folder = expected_file.parent
    expected = json.loads(expected_file.read_bytes())
    command = [str(motoric), "inspect", str(folder / expected["open"]), "--json"]
    done = subprocess.run(command, capture_output=True, timeout=300, check=False)
    if done.returncode != 0:
        return [f"exit {done.returncode}: {done.stderr.decode(errors='replace').strip()}"]

    found = json.loads(done.stdout)
    mismatches = [
        f"{table} is {found[table]}, expected {expected.get(table, {})}"
        for table in TABLES
        if found[table] != expected.get(table, {})
    ]
    tree = folder / expected.get("resolves_to", expected["open"])
    if Path(found["path"]).resolve() != tree.resolve():
        mismatches.append(f"path is {found['path']}, expected {tree}")
    return mismatches


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("motoric", type=Path, metavar="MOTORIC")
    parser.add_argument("corpus", type=Path, metavar="CORPUS_DIR")
    args = parser.parse_args()

    passed = failed = 0
    for expected_file in sorted(args.corpus.rglob("expected.json")):
        try:
            mismatches = find_mismatches(args.motoric.absolute(), expected_file)
        except (OSError, ValueError, KeyError, subprocess.TimeoutExpired) as error:
            mismatches = [repr(error)]
        for mismatch in mismatches:
            print(f"FAIL {expected_file.parent}: {mismatch}")
        failed += bool(mismatches)
        passed += not mismatches
    print(f"{passed} passed, {failed} failed")
    return 0 if passed and not failed else 1


if __name__ == "__main__":
    sys.exit(main())
