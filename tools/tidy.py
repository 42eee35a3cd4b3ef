"""Runs clang-tidy on C++ sources, and passes over those that it has already found clean.

It takes them in the units that the build compiles. A clean result is kept under a digest of all
that decides it: the tool's version, its configuration, the compiler flags, and the contents of the
unit and of everything it includes. The checkout's own path is left out, so that every clone shares
the results.
"""

import argparse
import collections
import concurrent.futures
import functools
import hashlib
import json
import os
import pathlib
import re
import shlex
import subprocess
import sys

ROOT = pathlib.Path(__file__).resolve().parents[1]
TIDY = "clang-tidy-19"
CLANG = "clang++-19"
# The build may be GCC's, and name warnings that Clang lacks.
GCC_ONLY = "-Wno-unknown-warning-option"
# For sources that the main build does not compile, such as a user of the installed package.
PUBLIC_FLAGS = ["-std=c++20", f"-I{ROOT}/include"]


def compiler_flags(build: pathlib.Path) -> dict[pathlib.Path, list[str]]:
    """Each source's flags, without the compiler, the source or the output."""
    flags = {}
    for unit in json.loads((build / "compile_commands.json").read_text()):
        words = shlex.split(unit["command"])
        flags[pathlib.Path(unit["file"]).resolve()] = [*words[1 : words.index("-o")], GCC_ONLY]
    return flags


def units_of(sources: list[pathlib.Path], compiled: list[pathlib.Path]) -> list[pathlib.Path]:
    """The files to check, with the largest first: a source's unit, or else the source itself."""
    unit_of = {
        pathlib.Path(member).resolve(): unit
        for unit in compiled
        if unit.parent.name == "Unity"
        for member in re.findall(r'#include "(.*)"', unit.read_text())
    }
    sizes = collections.Counter[pathlib.Path]()
    for source in sources:
        sizes[unit_of.get(source, source)] += source.stat().st_size
    return [unit for unit, _ in sizes.most_common()]


@functools.cache
def file_digest(path: str) -> str:
    return hashlib.sha256(pathlib.Path(path).read_bytes().replace(bytes(ROOT), b"")).hexdigest()


def output_of(*command: str | pathlib.Path) -> str:
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def result_key(source: pathlib.Path, flags: list[str]) -> str:
    rule = output_of(CLANG, *flags, "-D__clang_analyzer__", "-w", "-M", "-MT", "rule", source)
    files = shlex.split(rule.replace("\\\n", " "))[1:]
    facts = [
        output_of(TIDY, "--version").partition("Host CPU")[0],
        output_of(TIDY, "--dump-config", source, "--"),
        *flags,
        *(f"{file} {file_digest(file)}" for file in files),
    ]
    return hashlib.sha256("\0".join(facts).replace(f"{ROOT}/", "").encode()).hexdigest()


def check(source: pathlib.Path, flags: list[str], cache: pathlib.Path) -> str:
    """Returns "cached", "clean" or "failed"."""
    try:
        marker = cache / result_key(source, flags)
    except subprocess.CalledProcessError:
        return "failed"  # The tool has said why.
    if marker.exists():
        return "cached"
    done = subprocess.run([TIDY, "--quiet", source, "--", *flags], capture_output=True, text=True)
    if done.returncode != 0:
        print(done.stdout + done.stderr, end="", flush=True)
        return "failed"
    marker.touch()
    return "clean"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sources", nargs="+", type=pathlib.Path)
    parser.add_argument("--build", type=pathlib.Path, default=ROOT / "build")
    parser.add_argument("--cache", type=pathlib.Path, required=True)
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    args = parser.parse_args()
    args.cache.mkdir(parents=True, exist_ok=True)

    flags = compiler_flags(args.build)
    units = units_of([source.resolve() for source in args.sources], list(flags))
    with concurrent.futures.ThreadPoolExecutor(args.jobs) as pool:
        results = list(pool.map(lambda u: check(u, flags.get(u, PUBLIC_FLAGS), args.cache), units))
    counts = (f"{results.count(result)} {result}" for result in ("clean", "cached", "failed"))
    print(f"clang-tidy: {', '.join(counts)}")
    return int("failed" in results)


if __name__ == "__main__":
    sys.exit(main())
