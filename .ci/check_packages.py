#!/usr/bin/env python3
"""Use the packages in build/package as their users would, and the source as other builds would."""

import functools
import os
import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from checks import run_checks

ROOT = Path(__file__).resolve().parents[1]
PACKAGES = ROOT / "build/package"
MOST_LIBRARY_BYTES = 5_000_000
HEAVY = "mujoco|mpi|hdf5|boost"
# Those that the manylinux standard expects of every system.
MANYLINUX_LIBRARIES = {
    f"lib{name}" for name in ("c", "m", "dl", "rt", "pthread", "stdc++", "gcc_s", "z")
}
QEMU = "qemu-aarch64 -cpu cortex-a72 -L /usr/aarch64-linux-gnu"

C_PROGRAM = r"""
#include <motoric/c.h>
#include <stdio.h>
int main(int argc, char** argv) {
  if (argc != 2 || motoric_policy_open("absent", NULL) != NULL) return 1;
  motoric_policy* policy = motoric_policy_open(argv[1], NULL);
  motoric_runner* runner = motoric_runner_create(policy, NULL);
  const float observation[5] = {0, -1, 0, 0, 0};
  float action = 0;
  if (runner == NULL) return 1;
  if (motoric_runner_act(runner, observation, 5, &action, 1) != MOTORIC_OK) return 1;
  printf("%f\n", action);
  motoric_policy_destroy(policy);
  motoric_runner_destroy(runner);
  return 0;
}
"""
PYTHON_PROGRAM = """
import sys, motoric
print(motoric.open(sys.argv[1]).run(obs=[[0, -1, 0, 0, 0]])["action"].item())
"""
(CPP_PROGRAM,) = re.findall(r"```cpp\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)
PROJECT = """
cmake_minimum_required(VERSION 3.25)
project(my_robot CXX)
{}
add_executable(my_robot main.cc)
target_link_libraries(my_robot PRIVATE motoric::motoric)
install(TARGETS my_robot)
"""
# Quick to compile, and with the heavy packages out of reach.
CORE_ONLY = "-GNinja -DCMAKE_BUILD_TYPE=None -DCMAKE_CXX_COMPILER_LAUNCHER=ccache " + " ".join(
    f"-DCMAKE_DISABLE_FIND_PACKAGE_{name}=ON" for name in ("MuJoCo", "MPI", "HDF5", "Boost")
)


def shell(script: str, folder: Path) -> str:
    env = os.environ | {"CCACHE_BASEDIR": str(folder), "CCACHE_NOHASHDIR": "true"}
    done = subprocess.run(
        ["bash", "-ec", script], cwd=folder, env=env, capture_output=True, text=True
    )
    assert done.returncode == 0, f"{script}\n{done.stdout[-3000:]}{done.stderr[-3000:]}"
    return done.stdout


def package(pattern: str) -> str:
    (found,) = PACKAGES.glob(pattern)
    return shlex.quote(str(found))


def write_project(folder: Path, finding: str) -> None:
    folder.mkdir(parents=True)
    (folder / "CMakeLists.txt").write_text(PROJECT.format(finding))
    (folder / "main.cc").write_text(CPP_PROGRAM)


@functools.cache
def expected_action() -> float:
    """What the command in the build gives for the programs' observation."""
    with tempfile.TemporaryDirectory() as folder:
        np.savez(f"{folder}/in.npz", obs=np.array([[0, -1, 0, 0, 0]]))
        files = f"--input {folder}/in.npz --output {folder}/out.npz"
        shell(f"build/motoric run examples/cartpole/policy {files}", ROOT)
        return float(np.load(f"{folder}/out.npz")["action"].item())


def require_first_action(printed: str) -> None:
    assert abs(float(printed) - expected_action()) < 1e-5, f"it acts {printed}"


def check_installed(prefix: Path, scratch: Path) -> None:
    home = prefix / "share/motoric"
    # Nothing of it may lead back to where it was built.
    for program in ("bin/motoric", "lib/libmotoric.so"):
        loaded = shell(f"readelf -d {program}; ldd {program}", prefix)
        assert str(ROOT) not in loaded, loaded
        assert ".cache" not in loaded, loaded
    assert not re.search(HEAVY, shell("ldd lib/libmotoric.so", prefix), re.IGNORECASE)
    size = (prefix / "lib/libmotoric.so").stat().st_size
    assert size < MOST_LIBRARY_BYTES, f"the library has {size:,} bytes"
    assert "falls    0" in shell("../../bin/motoric sim examples/quadruped/policy", home)

    (scratch / "main.c").write_text(C_PROGRAM)
    flags = f"$(PKG_CONFIG_PATH={prefix}/lib/pkgconfig pkg-config --cflags --libs motoric)"
    shell(f"cc -std=c99 -Wall -Wpedantic -Werror main.c {flags} -Wl,-rpath,{prefix}/lib", scratch)
    require_first_action(shell(f"{scratch}/a.out examples/cartpole/policy", home))
    write_project(scratch / "cpp", "find_package(motoric 1.0 REQUIRED)")
    for source in (scratch / "cpp", home / "examples/robot"):
        build = f"{source.name}.build"
        shell(
            f"cmake -S {source} -B {build} -GNinja -DCMAKE_PREFIX_PATH={prefix}; ninja -C {build}",
            scratch,
        )
    require_first_action(shell(f"{scratch}/cpp.build/my_robot", home))

    page = shell("LC_ALL=C.UTF-8 man --warnings -l share/man/man1/motoric.1.gz 2>&1", prefix)
    assert "motoric replay LOG [PATH]" in page
    assert "warning" not in page, page
    words = "COMP_WORDS=(motoric sim --vi); COMP_CWORD=2; _motoric; echo ${COMPREPLY[@]}"
    assert (
        shell(f". share/bash-completion/completions/motoric; {words}", prefix) == "--video --view\n"
    )


def check_tarball(scratch: Path) -> None:
    (scratch / "moved").mkdir()
    shell(f"tar xf {package('*x86_64.tar.gz')} -C moved --strip-components=1", scratch)
    check_installed(scratch / "moved", scratch)


def check_deb(scratch: Path) -> None:
    depends = shell(f"dpkg-deb --field {package('*.deb')} Depends", scratch)
    assert "libzstd1" in depends, depends
    assert "mpi" not in depends, depends
    shell(
        f"apt-get install --simulate {package('*.deb')}; dpkg-deb -x {package('*.deb')} root",
        scratch,
    )
    check_installed(scratch / "root/usr", scratch)


def check_aarch64(scratch: Path) -> None:
    shell(f"tar xf {package('*aarch64.tar.gz')} --strip-components=1", scratch)
    needed = re.findall(
        r"NEEDED.*\[(.*?)\.so", shell("readelf -d lib/libmotoric.so bin/motoric", scratch)
    )
    assert set(needed) <= {"libc", "libm", "libstdc++", "libgcc_s", "ld-linux-aarch64"}, needed
    size = (scratch / "lib/libmotoric.so").stat().st_size
    assert size < MOST_LIBRARY_BYTES, f"the library has {size:,} bytes"
    (scratch / "main.c").write_text(C_PROGRAM)
    shell("aarch64-linux-gnu-gcc main.c -Iinclude -Llib -lmotoric -Wl,-rpath,$PWD/lib", scratch)
    policy = "share/motoric/examples/cartpole/policy"
    require_first_action(shell(f"{QEMU} ./a.out {policy}", scratch))
    assert "neon" in shell(f"{QEMU} bin/motoric bench {policy} --seconds 0.01", scratch)


def check_fetch_content(scratch: Path) -> None:
    commit = shell("git rev-parse HEAD", ROOT).strip()
    fetch = f"""include(FetchContent)
FetchContent_Declare(motoric GIT_REPOSITORY {ROOT.as_uri()} GIT_TAG {commit})
FetchContent_MakeAvailable(motoric)"""
    write_project(scratch / "source", fetch)
    shell(f"cmake -S source -B build {CORE_ONLY}; ninja -C build -j2", scratch)
    require_first_action(shell(f"{scratch}/build/my_robot", ROOT))


def check_colcon(scratch: Path) -> None:
    write_project(scratch / "src/my_robot", "find_package(motoric REQUIRED)")
    shell(f"git clone --quiet {shlex.quote(str(ROOT))} src/motoric", scratch)
    shell(f"MAKEFLAGS=-j2 colcon build --cmake-args {CORE_ONLY}", scratch)
    log = (scratch / "log/latest_build/logger_all.log").read_text()
    assert "'src/motoric' with type 'ros.cmake' and name 'motoric'" in log
    run = f". {scratch}/install/setup.sh; {scratch}/install/my_robot/bin/my_robot"
    require_first_action(shell(run, ROOT))


def check_python_package(source: str, scratch: Path, environment: str = "") -> None:
    shell(
        f"{sys.executable} -m venv venv; {environment} venv/bin/pip install --quiet {source}",
        scratch,
    )
    assert shell("venv/bin/pip freeze | grep -o '^[a-z]*'", scratch).split() == ["motoric", "numpy"]
    home = Path(
        shell("venv/bin/python -c 'import motoric; print(*motoric.__path__)'", scratch).strip()
    )
    (scratch / "act.py").write_text(PYTHON_PROGRAM)
    require_first_action(shell(f"venv/bin/python act.py {home}/examples/cartpole/policy", scratch))
    assert "falls    0" in shell(f"venv/bin/motoric sim {home}/examples/quadruped/policy", scratch)
    assert not re.search(HEAVY, shell("ldd _core*.so", home), re.IGNORECASE)
    assert not re.search(r"libmpi|hdf5|\.cache|not found", shell("ldd bin/motoric", home))

    record = f"! venv/bin/motoric sim {home}/examples/quadruped/policy --record a.hdf5 2>&1"
    assert "this build has no HDF5" in shell(record, scratch)
    train = (
        f"! PMI_SIZE=2 venv/bin/motoric train {home}/examples/cartpole/train.yaml --out run 2>&1"
    )
    assert "MPI cannot be loaded" in shell(train, scratch)


def check_wheel(scratch: Path) -> None:
    check_python_package(package("*.whl"), scratch)
    loaded = shell("cd venv/lib/*/site-packages/motoric; ldd _core*.so bin/motoric", scratch)
    outside = set(re.findall(rf"(\S+)\.so\S* => (?!{scratch})", loaded))
    assert outside <= MANYLINUX_LIBRARIES, outside


def check_git_url(scratch: Path) -> None:
    commit = shell("git rev-parse HEAD", ROOT).strip()
    # As in tools/wheel.sh, so that ccache has the objects.
    cached = f"TMPDIR={scratch} SKBUILD_BUILD_DIR=build CMAKE_CXX_COMPILER_LAUNCHER=ccache"
    cached += " CC=cc CXX=c++ CMAKE_ARGS=-DCMAKE_COMPILE_WARNING_AS_ERROR=ON"
    check_python_package(f"git+{ROOT.as_uri()}@{commit}", scratch, cached)


CHECKS = {
    "tarball": check_tarball,
    "deb": check_deb,
    "aarch64": check_aarch64,
    "FetchContent": check_fetch_content,
    "colcon": check_colcon,
    "wheel": check_wheel,
    "git URL": check_git_url,
}

if __name__ == "__main__":
    sys.exit(run_checks({name: CHECKS[name] for name in sys.argv[1:] or CHECKS}))
