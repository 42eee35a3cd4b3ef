#!/usr/bin/env python3
"""Check what `convert` writes against real Orbax and against real checkpoints' metadata.

Each pinned Orbax must restore our copy of every corpus checkpoint, and our copies of the five
layouts must have the metadata of the real files. Run it with tests/ on PYTHONPATH.
"""

import argparse
import json
import runpy
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from reference.judges import ORBAX_RELEASES, ask_orbax, tables_of

MEMORY_MIB = 256
Check = tuple[str, bool]


def convert(motoric: Path, *arguments: object) -> Path:
    """Convert under the limit on memory. Returns the tree directory that was written."""
    words = shlex.join(str(word) for word in (motoric, "convert", *arguments, "--json"))
    command = ["bash", "-c", f"ulimit -d {MEMORY_MIB * 1024} && exec {words}"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300, check=False)
    if done.returncode != 0:
        raise SystemExit(f"FAIL {words}: {done.stderr}")
    return Path(json.loads(done.stdout)["path"])


def check_corpus(motoric: Path, corpus: Path, scratch: Path) -> Iterator[Check]:
    requests: list[tuple[object, ...]] = []
    wanted: list[tuple[str, Any]] = []
    for file in sorted(corpus.rglob("expected.json")):
        name, expected = file.parent.name, json.loads(file.read_bytes())
        source, tables = file.parent / expected["open"], tables_of(expected)
        tree = convert(motoric, source, scratch / name)
        item = convert(motoric, source, scratch / f"{name}_run", "--step", 1)
        dtypes = json.dumps({path: leaf["dtype"] for path, leaf in tables["leaves"].items()})
        requests += [("restore", tree, dtypes)]
        requests += [("restore_newest", item.parents[1], item.name, dtypes)]
        wanted += [(name, {"without a target": tables, "with a target": tables})]
        wanted += [(f"{name} through a manager", tables)]
    with ThreadPoolExecutor() as pool:
        answers = pool.map(lambda venv: ask_orbax(venv, requests), ORBAX_RELEASES.values())
        for release, results in zip(ORBAX_RELEASES, answers, strict=True):
            for (name, tables), found in zip(wanted, results, strict=True):
                yield f"Orbax {release}, {name} {found.get('error', '')}", found == tables


def metadata_in(file: Path) -> Any:
    """The entries of a _METADATA or an array_metadatas file, in no order."""
    content = json.loads(file.read_bytes())
    if "tree_metadata" in content:
        return content["tree_metadata"]
    return {entry["array_metadata"]["param_name"]: entry for entry in content["array_metadatas"]}


def check_layouts(motoric: Path, shared: Path, scratch: Path) -> Iterator[Check]:
    write = runpy.run_path(str(shared / "tools/synth.py"))["write"]
    for real in sorted((shared / "metadata").iterdir()):
        layout = json.loads((shared / f"layouts/{real.stem}.json").read_bytes())
        for leaf in layout["leaves"]:
            leaf.setdefault("value", 1)  # full sizes, without the time to draw values
        source = scratch / "layout"
        write(layout, source)
        tree = convert(motoric, source, scratch / real.stem)
        ours = tree / ("_METADATA" if real.suffix == "._METADATA" else "array_metadatas/process_0")
        yield f"the metadata of {real.stem}", metadata_in(ours) == metadata_in(real)

        lean = convert(motoric, source, scratch / f"{real.stem}_lean", "--inference")
        command = [str(motoric), "inspect", str(lean), "--json"]
        report = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
        is_lean = not any(name.startswith(("buffer/", "opt_state/")) for name in report["leaves"])
        yield f"{real.stem} for inference", report["family"] == real.stem and is_lean
        shutil.rmtree(source)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("motoric", type=Path, metavar="MOTORIC")
    parser.add_argument("shared", type=Path, metavar="SHARED_DIR")
    args = parser.parse_args()
    motoric = args.motoric.absolute()
    with tempfile.TemporaryDirectory() as first, tempfile.TemporaryDirectory() as second:
        checks = list(check_corpus(motoric, args.shared / "corpus", Path(first)))
        checks += check_layouts(motoric, args.shared, Path(second))
    failures = [name for name, passed in checks if not passed]
    for name in failures:
        print(f"FAIL {name}")
    print(f"{len(checks) - len(failures)} passed, {len(failures)} failed")
    return 0 if checks and not failures else 1


if __name__ == "__main__":
    sys.exit(main())
