"""The README's program, built against the installed package as a user would build it."""

import re
import subprocess

import numpy as np

PROJECT = """
cmake_minimum_required(VERSION 3.16)
project(my_robot CXX)
find_package(motoric REQUIRED)
add_executable(my_robot main.cc)
target_link_libraries(my_robot PRIVATE motoric::motoric)
"""


def call(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_the_library_exports_the_public_names_alone(motoric, examples):
    headers = "".join(file.read_text() for file in (examples.parent / "include/motoric").iterdir())
    listing = call("nm", "-DC", "--defined-only", "-j", motoric.path.parent / "libmotoric.so")
    names = {line.split("(")[0].split(" for ")[-1] for line in listing.splitlines()}
    assert {name for name in names if name.startswith("motoric_")} == set(
        re.findall(r"\b(motoric_\w+)\(", headers)
    )
    for name in names:
        assert name.startswith("motoric")
        assert "Impl" not in name
        assert all(
            re.search(rf"\b{word}\b", headers) for word in re.findall(r"\w+", name.split("[")[0])
        )


def test_the_program_builds_against_the_package_and_acts(motoric, examples, tmp_path):
    root, prefix, build = examples.parent, tmp_path / "prefix", tmp_path / "build"
    (program,) = re.findall(r"```cpp\n(.*?)```", (root / "README.md").read_text(), re.DOTALL)
    (tmp_path / "main.cc").write_text(program)
    (tmp_path / "CMakeLists.txt").write_text(PROJECT)

    call("cmake", "--install", motoric.path.parent, "--prefix", prefix)
    call("cmake", "-S", tmp_path, "-B", build, "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={prefix}")
    call("cmake", "--build", build)

    expected = motoric.run(examples / "cartpole/policy", {"obs": np.array([[0, -1, 0, 0, 0]])})
    assert call(build / "my_robot", cwd=root) == f"{expected['action'].item():f}\n"
    assert "mujoco" not in call("ldd", build / "my_robot")
    assert "brax_ppo" in call(prefix / "bin/motoric", "inspect", examples / "cartpole/policy")
