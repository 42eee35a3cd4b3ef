"""What was written against a release, or stored by one, still works."""

import json
import os
import pathlib
import re
import shutil
import subprocess
import sys

import h5py
import numpy as np
import pytest
import yaml
from judge import assert_says
from training import metrics_of

import motoric as package
from reference.protocol import serving

ROOT = pathlib.Path(__file__).resolve().parents[2]
PROGRAMS, FIXTURES = ROOT / "tests/compatibility", ROOT / "tests/fixtures"
NAMES = yaml.safe_load((PROGRAMS / "v1.yaml").read_text())
RUNS = {
    "brax": "run_v1",
    "musclemimic": "run_v1",
    "teacher": "learners_v1",
    "student": "learners_v1",
    "adapt": "learners_v1",
    "world_model": "learners_v1",
    "pi05": "learners_v1",
}


def output_of(*words, **options):
    done = subprocess.run(words, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def built(motoric, language):
    return motoric.path.parent / f"tests/compatibility/compatibility_v1_{language}"


@pytest.mark.parametrize("language", ["cc", "c", "py"])
def test_a_program_of_the_first_release_runs(motoric, tmp_path, language):
    program = (
        (sys.executable, PROGRAMS / "v1.py") if language == "py" else (built(motoric, language),)
    )
    env = os.environ | {"PYTHONPATH": str(motoric.path.parent / "python")}
    assert output_of(*program, tmp_path, cwd=ROOT, env=env) == "-0.7926\n"


def test_the_programs_use_every_public_call(motoric):
    def symbols(file, which):
        return set(output_of("nm", "-DCj", which, file).splitlines())

    exported = symbols(motoric.path.parent / "libmotoric.so", "--defined-only")
    used = set().union(*(symbols(built(motoric, x), "--undefined-only") for x in ("c", "cc")))
    # Type information is no call, and only the library can call a private constructor.
    assert {
        name for name in exported - used if not re.search(" for |CompiledPolicy", name)
    } == set()

    program = (PROGRAMS / "v1.py").read_text()
    for name in package.__all__:
        kind = getattr(package, name)
        members = [*vars(kind), *getattr(kind, "__annotations__", ())] if type(kind) is type else []
        for word in (name, *(member for member in members if not member.startswith("_"))):
            assert re.search(rf"\.{word}\b", program), word


@pytest.mark.parametrize("command", NAMES["commands"])
def test_a_command_keeps_its_flags(motoric, command):
    flags = re.findall(r"--[a-z0-9-]+", motoric(command, "--help").stdout.split("Examples")[0])
    assert set(NAMES["commands"][command]) <= set(flags)


@pytest.mark.parametrize("path", NAMES["policies"])
def test_a_policy_keeps_its_entries_and_settings(motoric, path):
    pinned = NAMES["policies"][path]
    report = motoric.json("inspect", ROOT / path)
    assert report["family"] == pinned["family"]
    assert set(pinned["settings"]) <= set(report["settings"])
    for name, ports in pinned["entries"].items():
        entry = report["entries"][name]
        assert set(ports) <= {*entry["inputs"], *entry["outputs"]}, name
        required = {key for key, port in entry["inputs"].items() if port["role"] == "data"}
        assert required <= set(ports), name


@pytest.mark.parametrize("arguments", NAMES["servers"])
def test_a_server_keeps_its_first_message(motoric, arguments):
    with serving(motoric.path, *arguments.split(), cwd=ROOT) as server, server.connect() as client:
        assert set(NAMES["servers"][arguments]) <= set(client.metadata)


def test_reports_keep_their_keys(motoric, tmp_path):
    for folder in ("examples", "tests"):
        (tmp_path / folder).symlink_to(ROOT / folder)
    np.savez(tmp_path / "in.npz", obs=np.ones((1, 5)))
    for command, keys in yaml.safe_load((PROGRAMS / "v1_reports.yaml").read_text()).items():
        report = motoric.json(*command.split(), cwd=tmp_path)
        for key in keys:
            node = report
            for step in key.split("/"):
                node = node[0] if isinstance(node, list) else node
                assert step in node, f"{command}: {key}"
                node = node[step]


def test_a_robot_file_keeps_its_keys_and_terms(motoric, examples):
    def complaint(setting):
        task = examples / "cartpole/robot.yaml"
        return motoric.error("sim", examples / "cartpole/policy", "--task", task, "--set", setting)

    assert "is no key" in complaint("qqq=[[]]")
    for key in NAMES["robot keys"]:
        assert "is no key" not in complaint(f"{key}=[[]]")
    assert_says(complaint("reward=[{term: qqq, www: 0}]"), "qqq")
    for term in NAMES["terms"]:
        assert_says(complaint(f"reward=[{{term: {term}, www: 0}}]"), "www")


@pytest.fixture
def stored(tmp_path):
    """A copy of the folder with a stored run, beside which lies the recipe that began it."""
    return lambda name: shutil.copytree(FIXTURES / RUNS[name], tmp_path / "stored") / name


@pytest.mark.parametrize("name", RUNS)
def test_a_stored_run_resumes_and_its_recipes_keys_remain(motoric, stored, name):
    def keys():
        return json.loads(package.load(max(run.glob("*/resume"), key=step_of))["recipe"]).keys()

    def step_of(item):
        return int(re.sub(r"\D", "", item.parent.name))

    run = stored(name)
    rows, then = metrics_of(run), keys()
    motoric("verify", run)
    notes = motoric("train", run.with_suffix(".yaml"), "--out", run, "--set", "updates=3").stderr
    assert_says(notes, "resuming after update 2 of 3")
    assert not re.search("afresh|LOG", notes)
    assert metrics_of(run)[:-1] == rows
    assert keys() >= then


def test_a_stored_int8_policy_acts_as_it_did(motoric):
    inputs = {"obs": np.linspace(-1, 1, 64)[None]}
    assert package.load(FIXTURES / "int8_v1")["a"].dtype == np.int8
    np.testing.assert_allclose(
        motoric.run(FIXTURES / "int8_v1", inputs)["action"], 0.6640445, rtol=1e-5
    )


def replace(file, old, new):
    text = file.read_text()
    assert old in text
    file.write_text(text.replace(old, new))


@pytest.mark.parametrize(
    ("name", "file", "old"),
    [
        ("student", "student/2/sled.yaml", "version: "),
        ("world_model", "world_model/model_config.yaml", "motoric_version: "),
        ("world_model", "world_model/episodes/collection.json", '"version": '),
        ("pi05", "pi05/2/policy_config.yaml", "version: "),
        ("pi05", "pi05.yaml", "version: "),
    ],
)
def test_a_file_of_a_later_release_is_refused(motoric, stored, name, file, old):
    run = stored(name)
    replace(run.parent / file, old + "1", old + "2")
    motoric("seal", run / "2")
    train = "train", run.with_suffix(".yaml"), "--out", run, "--set", "updates=3"
    words = ("sim", run) if file.endswith("policy_config.yaml") else train
    assert_says(motoric.error(*words), pathlib.Path(file).name, "version 2", "newer")


def test_a_resume_item_of_a_later_release_is_refused(motoric, stored):
    run = stored("teacher")
    item = run / "2/resume"
    package.save(item, package.load(item) | {"version": np.uint64(2)}, overwrite=True)
    assert_says(
        motoric.error("train", run.with_suffix(".yaml"), "--out", run), "version 2", "newer"
    )


def test_episodes_of_a_later_release_are_refused(motoric, tmp_path):
    folder = shutil.copytree(FIXTURES / "episodes_v1", tmp_path / "episodes")
    with h5py.File(folder / "raw_data.hdf5", "r+") as file:
        file.attrs["motoric_version"] = 2
    replace(folder / "processed/motoric.json", '"version": 1', '"version": 2')
    train = "train", FIXTURES / "learners_v1/world_model.yaml", "--out", tmp_path / "run"
    for name in ("raw_data.hdf5", "processed"):
        assert_says(motoric.error(*train, "--set", f"data={folder / name}"), "version 2", "newer")
