"""Follows a page of the manual from top to bottom, as its reader would. A block of:

sh              is typed, a command at a time. One that must fail says `# exits with 1`.
text            is what the block before it printed, or some lines of that.
python, c, cpp  is run.
c++             is code for src/, and is compiled with its headers.
yaml            is saved, if its first line is `# NAME.yaml`; else it is tried in a training run.
"""

import contextlib
import io
import os
import pathlib
import re
import shlex
import subprocess
import sys

import h5py
import numpy as np
import yaml
from manual_budgets import shortened
from manual_pages import PAGES, ROOT
from manual_programs import build, check_within_source, is_program, located

from reference.judges import python_of

# These go on, in a terminal of their own, once they have printed a line.
SERVERS = "motoric serve ", "build/robot/hardware "
PORT = "8000"  # Each server takes a free one in its place.
ENVIRONMENTS = {"openpi_client": "openpi", "brax": "brax"}
VARIABLES = {
    "no_proxy": "*",
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "OMPI_MCA_mpi_yield_when_idle": "1",
}


def without_comment(command):
    return re.sub(r"\s+#.*", "", command)


def without_figures(line):
    return re.sub(r"-?\d[\d,.]*( [nµm]?s\b)?", "#", line).split()


class Reader(contextlib.ExitStack):
    """Works in `folder`, which stands for the repository's root and for the home folder."""

    def __init__(self, motoric, folder, fragments):
        super().__init__()
        self.motoric, self.folder, self.fragments = motoric, folder, fragments
        self.variables = os.environ | VARIABLES | {"HOME": str(folder)}
        python = pathlib.Path(sys.executable).parent
        self.variables["PATH"] = f"{folder}/build:{python}:{os.environ['PATH']}"
        self.variables.pop("MOTORIC_API_KEY", None)
        self.assignments, self.names, self.port = [], {"__name__": __name__}, None
        self.printed, self.was_shortened = "", False

    def follow(self, block, commands):
        if block.language == "text":
            return self.compare(block)
        self.printed, self.was_shortened = "", False
        if block.language == "sh":
            for command in commands:
                self.type(command)
        elif block.language == "python":
            self.run_python(block)
        elif block.language in ("c", "cpp"):
            self.run_program(block)
        elif block.language == "c++":
            check_within_source(block, self.motoric.parent)
        elif block.language == "yaml":
            self.load_yaml(block)
        else:
            raise AssertionError(f"nothing runs a block of '{block.language}'")

    def call(self, *words, status=0):
        done = subprocess.run(
            words,
            cwd=self.folder,
            env=self.variables,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=300,
        )
        assert done.returncode == status, f"{words[-1]}\n{done.stdout}"
        self.printed += done.stdout

    def at_our_port(self, text):
        if PORT not in text:
            return text
        assert self.port, "the page has started no server"
        return text.replace(PORT, self.port)

    def type(self, line):
        command = without_comment(line)
        if command.startswith(SERVERS):
            return self.start(shlex.split(command))
        short = shortened(command, self.folder)
        self.was_shortened |= short != command
        script = "\n".join([*self.assignments, self.at_our_port(short)])
        self.call("bash", "-euc", script, status=int(line.endswith("# exits with 1")))
        if re.fullmatch(r"(export )?\w+=('.*'|\S+)", command):
            self.assignments.append(command)

    def start(self, words):
        if words[0] == "motoric":
            words = [word for word in words if word not in ("--port", PORT)] + ["--port", "0"]
        server = subprocess.Popen(
            words, cwd=self.folder, env=self.variables, stdout=subprocess.PIPE, text=True
        )
        self.enter_context(server)
        self.callback(server.kill)
        ready = server.stdout.readline()
        assert ready, f"{shlex.join(words)} ended at once"
        if found := re.search(r"ws://127\.0\.0\.1:(\d+)", ready):
            self.port = found[1]

    def compare(self, block):
        """A budget changes the figures, but not the words."""
        form = without_figures if self.was_shortened else str.split
        printed = [form(line) for line in self.printed.splitlines()]
        for line in filter(None, block.text.splitlines()):
            assert form(line) in printed, f"no {line!r} in:\n{self.printed}"

    def run_python(self, block):
        source = self.at_our_port(block.text)
        for package, environment in ENVIRONMENTS.items():
            if f"from {package}" in source:
                return self.call(python_of(environment), "-c", source)
        with contextlib.chdir(self.folder), contextlib.redirect_stdout(io.StringIO()) as printed:
            exec(compile("\n" * block.line + source, ROOT / block.page, "exec"), self.names)
        self.printed = printed.getvalue()

    def run_program(self, block):
        if is_program(block):
            program = self.folder / "a.out"
            self.call(build(block.language, located(block), self.motoric.parent, program))
        else:
            self.call(self.fragments(), str(block))

    def load_yaml(self, block):
        keys = yaml.safe_load(block.text)
        if named := re.match(r"# (\S+\.yaml)\n", block.text):
            later = (b for b in PAGES[block.page].blocks if b.line > block.line)
            assert any(named[1] in b.text for b in later), "no command reads it"
            (self.folder / named[1]).write_text(block.text)
        elif "proprio_obs" in keys:
            self.load_system(block.text, keys)
        else:
            self.load_robot_keys(keys, f"line_{block.line}")

    def load_robot_keys(self, keys, name):
        """They replace those of the manual's whole example, or for a prompt the turntable's."""
        if "prompt" in keys:
            example = self.folder / "examples/foresight/robot.yaml"
            robot = yaml.safe_load(example.read_text()) | {"scene": "examples/foresight/scene.xml"}
            recipe = "examples/foresight/policy.yaml"
        else:
            robot = yaml.safe_load(PAGES["docs/robot-file.md"].blocks[0].text)
            recipe = "examples/quadruped/train.yaml"
        (self.folder / f"{name}.yaml").write_text(yaml.safe_dump(robot | keys))
        if "critic_observation" in keys:
            recipe = "teacher.yaml"
            (self.folder / recipe).write_text("{family: distill, stage: teacher}")
        self.type(f"motoric train {recipe} --set task={name}.yaml --out runs/{name}")

    def load_system(self, text, system):
        """Beside an episode of the sizes that it gives."""
        (self.folder / "logged").mkdir()
        (self.folder / "logged/system.yaml").write_text(text)
        widths = {"actions": len(system["actions"]), "commands": system["cmd"]["dim"]}
        for column in ("proprio_obs", "extero_obs"):
            widths[column] = sum(np.prod(entry["dim"]) for entry in system[column]["types"])
        with h5py.File(self.folder / "logged/episode.hdf5", "w") as file:
            for column, width in widths.items():
                file[column] = np.random.default_rng(0).normal(size=(80, width))
        unlabelled = "--set 'loss.weights={reward: 0, value: 0, action: 0}'"
        recipe = "examples/quadruped/world_model.yaml --set collect=null"
        self.type(f"motoric train {recipe} --set data=logged {unlabelled} --out runs/logged")
        config = (self.folder / "runs/logged/model_config.yaml").read_text()
        assert system["proprio_obs"]["types"][0]["name"] in config
