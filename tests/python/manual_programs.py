"""Builds the manual's C and C++ against the headers and the built library."""

import subprocess

from manual_pages import ROOT

# What the fragments leave to the reader. Their loops take three turns.
HARDWARE = r"""
#include <motoric/motoric.h>

#include <algorithm>
#include <cassert>
#include <cmath>

int turns = 0, sent = 0;
struct { operator bool() const { return turns++ < 3; } } running;

void read_sensors(auto... buffers) { (std::fill(buffers.begin(), buffers.end(), 0), ...); }
void send(std::span<const float> action) { sent += !action.empty() && std::isfinite(action[0]); }
void stop() { assert(!"a step failed"); }
void my_log(std::string_view) {}

const std::vector<float> its_image(64 * 64), measured(2);
bool has_measurement() { return turns == 1; }
void report(motoric::Status status) { assert(status == motoric::Status::ok); }

struct {
  std::vector<std::string> joint_names() {
    std::vector<std::string> names;
    for (std::string joint : {"_knee", "_pitch", "_roll"})
      for (const char* leg : {"FR", "FL", "RR", "RL"}) names.push_back(leg + joint);
    return names;
  }
  double read(auto position, auto velocity, auto orientation, auto... others) {
    read_sensors(position, velocity, orientation, others...);
    std::fill_n(position.begin(), 4, -1.6);
    orientation[0] = 1;
    return motoric::Loop::now();
  }
  void send(std::span<const motoric::JointTarget> targets) { sent += targets.size() == 12; }
} sdk;

// A busy machine may be late.
void raise_alarm(motoric::Fault fault) {
  assert(fault == motoric::Fault::missed_deadline || fault == motoric::Fault::stale_reading);
}
"""
COMPILERS = {"c": ("cc", "-xc", "-std=c99", "-Wpedantic"), "cpp": ("c++", "-xc++", "-std=c++20")}


def is_program(block):
    return "int main(" in block.text


def located(block):
    return f'#line {block.line + 1} "{block.page}"\n{block.text}'


def build(language, source, library_folder, program):
    flags = "-Wall", "-Werror", f"-I{ROOT}/include", f"-L{library_folder}", "-lmotoric"
    command = *COMPILERS[language], "-", *flags, f"-Wl,-rpath,{library_folder}", "-o", program
    done = subprocess.run(command, input=source, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return program


def check_within_source(block, build_folder):
    folders = ROOT / "include", *(build_folder / "layers").iterdir()
    command = *COMPILERS["cpp"], "-", "-fsyntax-only", "-Wall", *(f"-I{path}" for path in folders)
    done = subprocess.run(command, input=located(block), capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


def join_fragments(blocks):
    """One program, since the headers take most of the time. Its argument picks a fragment."""
    cases = "".join(
        f'if (name == "{block}") {{\n{located(block)}\nassert(sent == std::min(turns, 3));\n'
        "return 0;\n}\n"
        for block in blocks
    )
    main = f"int main(int, char** argv) {{\nconst std::string name = argv[1];\n{cases}return 2;\n}}"
    return HARDWARE + main
