"""SimDist's data files, judged by h5py and by its rules for windows, written again in NumPy."""

import io
import json
import os
import resource
import shutil
import signal
import subprocess
import types

import h5py
import numpy as np
import PIL.Image
import pytest
import yaml

H, T = 3, 4
SYSTEM = {
    "name": "walker",
    "actions": [{"name": "hip"}, {"name": "knee"}],
    "cmd": {"dim": 1},
    "proprio_obs": {"types": [{"name": "rate", "dim": 3, "noise": 0.1}, {"name": "age", "dim": 1}]},
    "extero_obs": {"types": [{"name": "height_scan", "dim": [3, 2], "noise": 0.02}]},
}
CAMERAS = [{"name": name, "dim": [16, 24, 3]} for name in ("wrist_9", "wrist_10")]
WIDTHS = {"proprio_obs": 4, "extero_obs": 6, "actions": 2, "commands": 1}
PROCESSED = {
    "proprio_obs": "proprio_obs",
    "extero_obs": "extero_obs",
    "actions": "acts",
    "commands": "cmds",
    "reward": "rewards",
    "value": "values",
    "expert_policy_flag": "expert_policy_flag",
}
SCALERS = {name: name for name in WIDTHS} | {"reward": "rewards", "value": "values"}
FOLDER = f"processed_data_walker_H-{H}_T-{T}"


def episode(steps, seed=0, labels=True):
    random = np.random.default_rng([steps, seed])
    columns = {name: random.normal(size=(steps, n)).astype("f4") for name, n in WIDTHS.items()}
    columns["proprio_obs"][:, 0] += 1000
    columns["commands"][:] = 0.5
    if labels:
        columns["reward"], columns["value"] = random.normal(size=(2, steps)).astype("f4")
        columns["expert_policy_flag"] = random.random(steps) < 0.5
    return columns


def write_raw(folder, episodes, change=lambda array: array, system=SYSTEM, **storage):
    folder.mkdir(parents=True, exist_ok=True)
    if system:
        (folder / "system.yaml").write_text(yaml.safe_dump(system))
    with h5py.File(folder / "raw_data.hdf5", "w") as file:
        for index, joined in enumerate(episodes):
            columns = dict(joined)
            columns["obs/rate"], columns["obs/age"] = np.hsplit(columns.pop("proprio_obs"), [3])
            columns["obs/height_scan"] = columns.pop("extero_obs")
            for name, array in columns.items():
                file.create_dataset(f"data/demo_{index}/{name}", data=change(array), **storage)
    return folder / "raw_data.hdf5"


def write_robots(path, columns):
    path.parent.mkdir(parents=True, exist_ok=True)
    with h5py.File(path, "w") as file:
        file["time"] = np.arange(len(columns["actions"])) * 20_000_000
        for name, array in columns.items():
            file.create_dataset(name, data=array, maxshape=(None, array.shape[1]))
    return path


def with_leading_copies(columns, count):
    still = ("actions", "commands", "expert_policy_flag")
    return {
        name: np.insert(array, [0] * count, 0 if name in still else array[0], 0)
        for name, array in columns.items()
    }


def process(episodes):
    """The columns end to end, the windows' starts, and the scalers."""
    kept = [columns for columns in episodes if len(columns["actions"]) >= H + T + 10]
    lengths = [len(columns["actions"]) for columns in kept]
    joined = {
        name: np.concatenate(
            [e.get(name, np.zeros(n, "f4")) for e, n in zip(kept, lengths, strict=True)]
        )
        for name in PROCESSED
    }
    firsts = np.cumsum([0, *lengths[:-1]])
    starts = [first + np.arange(5, n - H - T - 5) for first, n in zip(firsts, lengths, strict=True)]
    scalers = {}
    for name, scaler in SCALERS.items():
        rows = joined[name].reshape(sum(lengths), -1).astype("f8")
        deviation = np.sqrt(np.maximum(rows.var(0), 1e-8))
        scalers[scaler] = {"mean": rows.mean(0).tolist(), "std": deviation.tolist()}
    return joined, np.concatenate(starts), scalers


def write_processed(folder, episodes, change=lambda array: array, **storage):
    joined, starts, scalers = process(episodes)
    folder.mkdir()
    arrays = {PROCESSED[name]: change(array) for name, array in joined.items()}
    for name, array in (arrays | {"start_idxs": starts}).items():
        with h5py.File(folder / f"{name}.hdf5", "w", userblock_size=512) as file:
            file.create_dataset("data", data=array, **storage)
    (folder / "scaler_params.json").write_text(json.dumps(scalers))
    (folder / "system.yaml").write_text(yaml.safe_dump(SYSTEM))
    return folder


def assert_windows(found, episodes):
    joined, starts, scalers = process(episodes)
    for key, name, first, end in [
        ("proprio", "proprio_obs", -H, T + 1),
        ("extero", "extero_obs", 0, T + 1),
        ("actions", "actions", -H, T),
        ("commands", "commands", 0, T + 1),
        ("rewards", "reward", 0, T),
        ("values", "value", 1, T + 1),
        ("flags", "expert_policy_flag", 0, T),
    ]:
        rows = joined[name][starts[:, None] + H + np.arange(first, end)]
        np.testing.assert_array_equal(getattr(found, key), np.atleast_3d(rows), key)
    for name, scaler in scalers.items():
        for key, numbers in scaler.items():
            np.testing.assert_allclose(getattr(found, f"{key}_{name}"), numbers, 1e-6, 1e-9)
    breaks = np.flatnonzero(np.diff(starts) > 1) + 1
    assert found.episode_starts.tolist() == [0, *breaks, len(starts)]


@pytest.fixture
def probe(motoric, tmp_path):
    def run(path, *system, window=(H, T), status=0, **options):
        output = tmp_path / "windows.npz"
        words = [motoric.path.with_name("data_probe"), path, *window, tmp_path / "work", output]
        done = subprocess.run(
            [str(word) for word in (*words, *system)], capture_output=True, text=True, **options
        )
        assert done.returncode == status, done.stderr
        assert "HDF5-DIAG" not in done.stderr
        if status != 0:
            return done.stderr.replace(f"{tmp_path}/", "")
        fingerprint, has_labels = done.stdout.split()
        with np.load(output) as arrays:
            return types.SimpleNamespace(
                **arrays,
                fingerprint=fingerprint,
                has_labels=has_labels == "true",
                notes=done.stderr,
            )

    return run


# Eleven, so that demo_10 is among them.
EPISODES = [episode(steps) for steps in (30, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27)]
WRITINGS = {
    "plain": {},
    "float64": {"change": lambda a: a.astype("f8")},
    "big-endian": {"change": lambda a: a.astype(a.dtype.newbyteorder(">"))},
    "chunked": {"chunks": True},
    "gzip": {"compression": "gzip", "shuffle": True, "fletcher32": True},
    "columns": {"change": lambda a: a.reshape(len(a), -1)},
    "no columns": {"change": np.squeeze},
    "integer flags": {"change": lambda a: a.astype("i8") if a.dtype == bool else a},
    "byte flags": {"change": lambda a: a * np.uint8(255) if a.dtype == bool else a},
}


def test_every_way_to_write_raw_or_processed_data_gives_the_same_windows(probe, tmp_path):
    fingerprints = set()
    for name, writing in WRITINGS.items():
        for write in (write_raw, write_processed):
            found = probe(write(tmp_path / f"{name} {write.__name__}", EPISODES, **writing))
            assert_windows(found, EPISODES)
            assert found.has_labels
            assert not found.notes
            fingerprints.add(found.fingerprint)
    assert len(fingerprints) == 1
    assert [path.name for path in (tmp_path / "work").iterdir()] == [FOLDER]


def test_h5py_reads_the_processed_folder(probe, tmp_path):
    episodes = [*EPISODES[:2], episode(H + T + 10), episode(90_000)]  # more than one block
    probe(write_raw(tmp_path / "raw", episodes))
    folder = tmp_path / "work" / FOLDER
    joined, starts, scalers = process(episodes)
    for name, array in (
        {PROCESSED[n]: a for n, a in joined.items()} | {"start_idxs": starts}
    ).items():
        with h5py.File(folder / f"{name}.hdf5") as file:
            assert list(file) == ["data"]
            np.testing.assert_array_equal(file["data"][:], array, strict=True)
    written = json.loads((folder / "scaler_params.json").read_text())
    assert written.keys() == scalers.keys()
    for name, scaler in scalers.items():
        for key, numbers in scaler.items():
            np.testing.assert_allclose(written[name][key], numbers, 1e-9, 1e-12)
    assert yaml.safe_load((folder / "system.yaml").read_text()) == SYSTEM
    assert json.loads((folder / "dataset_metrics.json").read_text())["windows"] == len(starts)


def test_a_robots_episodes_are_as_if_they_had_been_merged(probe, tmp_path):
    episodes = [episode(steps, labels=False) for steps in (T + 1, 30)]
    merged = [with_leading_copies(columns, 25) for columns in episodes]
    for name, columns in zip(("9/b.hdf5", "10/a.H5"), episodes, strict=True):
        write_robots(tmp_path / "logs/raw" / name, columns)
    found = probe(tmp_path / "logs")
    assert_windows(found, merged)
    assert not found.has_labels

    with h5py.File(tmp_path / "logs/raw_data.hdf5", "w") as file:
        for index, columns in enumerate(merged):
            file.create_group(f"data/{index}").update(columns)
    again = probe(tmp_path / "logs")
    assert again.fingerprint == found.fingerprint
    assert "raw: is left out" in again.notes
    assert not probe(write_processed(tmp_path / FOLDER, merged)).has_labels


def test_processed_data_are_used_again_until_the_episodes_change(probe, tmp_path):
    raw = write_raw(tmp_path / "raw", EPISODES[:1])
    first = probe(raw).fingerprint
    (mark := tmp_path / "work" / FOLDER / "mark").touch()
    assert probe(shutil.copytree(raw.parent, tmp_path / "moved")).fingerprint == first
    assert mark.exists()
    assert probe(tmp_path / "work").fingerprint == first

    with h5py.File(raw, "r+") as file:
        file["data/demo_0/reward"][9] += 1
    assert probe(raw).fingerprint != first
    assert not mark.exists()


def test_a_processed_folder_of_another_maker_is_never_replaced(probe, tmp_path):
    (tmp_path / "work").mkdir()
    write_processed(tmp_path / "work" / FOLDER, EPISODES)
    assert "is left as it is" in probe(write_raw(tmp_path / "raw", EPISODES), status=1)


def test_the_system_comes_from_beside_the_file_or_else_from_the_caller(probe, tmp_path):
    raw = write_raw(tmp_path / "raw", EPISODES, system=None)
    assert "put a system.yaml beside it" in probe(raw, status=1)
    given = tmp_path / "given.yaml"
    given.write_text(yaml.safe_dump(SYSTEM))
    assert_windows(probe(raw, given), EPISODES)
    given.write_text(yaml.safe_dump(SYSTEM).replace("rate", "gyro"))
    (raw.parent / "system.yaml").write_text(yaml.safe_dump(SYSTEM), "utf-8-sig", newline="\r\n")
    assert "rate, age are taken to be the model's gyro, age" in probe(raw, given).notes
    swapped = {"types": SYSTEM["proprio_obs"]["types"][::-1]}
    given.write_text(yaml.safe_dump(SYSTEM | {"proprio_obs": swapped}))
    assert "takes them in the order age, rate" in probe(raw, given, status=1)
    turned = {"types": [{"name": "height_scan", "dim": [2, 3]}]}
    given.write_text(yaml.safe_dump(SYSTEM | {"extero_obs": turned}))
    assert "'height_scan' has the shape [3, 2], but" in probe(raw, given, status=1)


def test_the_fingerprint_covers_the_noise(probe, tmp_path):
    raw = write_raw(tmp_path / "raw", EPISODES[:1])
    before = probe(raw).fingerprint
    (raw.parent / "system.yaml").write_text(yaml.safe_dump(SYSTEM).replace("0.02", "0.03"))
    assert probe(raw).fingerprint != before


def test_short_episodes_are_named_once(probe, tmp_path):
    episodes = [episode(steps) for steps in (30, 0, 16, 17, 2, 3)]
    found = probe(write_raw(tmp_path / "some", episodes))
    assert_windows(found, episodes)
    assert found.notes.count("\n") == 1
    assert "5 of 6 episodes are too short" in found.notes
    assert "raw_data.hdf5: data/demo_2 has 16 steps and needs 18" in found.notes
    message = probe(write_raw(tmp_path / "all", episodes[2:4]), status=1)
    assert "all/raw_data.hdf5: data/demo_1 has 17 steps and needs 18; record longer" in message
    write_robots(tmp_path / "robot.hdf5", episode(T, labels=False))
    assert f"has {T} steps and needs {T + 1}" in probe(tmp_path / "robot.hdf5", status=1)


def put(name, value=None, **options):
    def change(group):
        del group[name]
        if options:
            group.create_dataset(name, data=value, **options)
        elif value is not None:
            group[name] = value

    return change


def with_one(number, shape, place):
    array = np.zeros(shape)
    array[place] = number
    return array


def make_virtual(group):
    layout = h5py.VirtualLayout((19, 2), "f4")
    layout[:] = h5py.VirtualSource("other.bin", "actions", (19, 2))
    del group["actions"]
    group.create_virtual_dataset("actions", layout)


def link_twice(group):
    group.file["outside"] = h5py.ExternalLink("other.bin", "/")
    put("obs", h5py.SoftLink("/outside/obs"))(group)


FAULTS = [
    (put("actions"), "demo_2: the column 'actions' is missing"),
    (put("obs/rate"), "demo_2: the column 'obs/rate' is missing, and there is actions, commands"),
    (put("value"), "demo_2: the column 'value' is missing, though"),
    (put("obs/rate", np.zeros((19, 4))), "rate: has the shape [19, 4], but must be [steps, 3]"),
    (put("obs/height_scan", np.zeros((19, 3, 2))), "height_scan: has the shape [19, 3, 2]"),
    (put("reward", np.zeros(18)), "reward: has 18 rows, but 'actions' has 19"),
    (put("reward", 1.0), "reward: is a single value"),
    (put("reward", np.array([b"1"] * 19)), "reward: holds text"),
    (put("reward", with_one(np.nan, 19, 7)), "reward: row 7, column 0 is nan"),
    (put("actions", with_one(-1e300, (19, 2), (4, 1))), "actions: row 4, column 1 is -inf"),
    (put("actions", shape=(10**8, 2), dtype="f4"), "actions: was made, but no values"),
    (put("actions", np.zeros((19, 2)), compression="lzf"), "actions: is compressed with 'lzf'"),
    (put("actions", h5py.ExternalLink("other.bin", "/actions")), "actions: is a link to another"),
    (link_twice, "obs: is a link to another file"),
    (put("actions", shape=(19, 2), dtype="f4", external="other.bin"), "is stored in other files"),
    (make_virtual, "actions: is stored in other files"),
    (put("actions", h5py.SoftLink("/data/demo_2/actions")), "actions: cannot be read"),
]


@pytest.mark.parametrize(("change", "phrase"), FAULTS, ids=[phrase for _, phrase in FAULTS])
def test_a_bad_column_is_named_with_its_file_and_episode(probe, tmp_path, change, phrase):
    raw = write_raw(tmp_path / "raw", EPISODES[:4])
    with h5py.File(raw, "r+") as file:
        change(file["data/demo_2"])
    message = probe(raw, status=1)
    assert message.startswith("raw/raw_data.hdf5: data/demo_2")
    assert phrase in message
    assert not list(tmp_path.glob("work/*"))


def test_what_is_no_data_set_is_told_apart(probe, tmp_path):
    raw = write_raw(tmp_path / "raw", EPISODES)
    write_robots(tmp_path / "mixed/a.hdf5", episode(30, labels=False))
    write_robots(
        tmp_path / "mixed/b.hdf5", episode(30, labels=False) | {"actions": np.ones((30, 5))}
    )
    (tmp_path / "cut.hdf5").write_bytes(raw.read_bytes()[:5000])
    (tmp_path / "empty").mkdir()
    for name, phrase in {
        "absent": "no such file",
        "empty": "has no .hdf5",
        "raw/system.yaml": "is no HDF5 file",
        "cut.hdf5": "truncated",
        "mixed": "keep each robot's episodes apart",
    }.items():
        message = probe(tmp_path / name, status=1)
        assert message.startswith(name)
        assert phrase in message


def test_a_processed_folder_is_checked_before_any_window_is_read(probe, tmp_path):
    folder = write_processed(tmp_path / FOLDER, EPISODES)
    assert "but the model's have 4 and 4" in probe(folder, window=(4, 4), status=1)
    folder = folder.rename(tmp_path / "renamed")
    assert "no room in its episode" in probe(folder, window=(4, 4), status=1)
    assert "give that folder" in probe(folder / "acts.hdf5", status=1)
    with h5py.File(folder / "acts.hdf5", "r+") as file:
        file["data"][48, 1] = np.inf
    message = probe(folder, status=1)
    assert "acts.hdf5: data: row 48, column 1 is inf" in message
    assert "episode 2" in message
    (folder / "cmds.hdf5").unlink()
    assert probe(folder, status=1).startswith("renamed/cmds.hdf5")


def test_a_full_disk_is_an_error_that_leaves_nothing(probe, tmp_path):
    raw = write_raw(tmp_path / "raw", [episode(5000)])

    def limit():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))

    # The limit would also cut short, and so spoil, the counters of `make coverage`.
    env = os.environ | {"GCOV_PREFIX": str(tmp_path / "counters")}
    assert "cannot be written (File too large)" in probe(raw, status=1, preexec_fn=limit, env=env)
    assert not list(tmp_path.glob("work/*"))


def decode(jpeg):
    return np.asarray(PIL.Image.open(io.BytesIO(jpeg.tobytes())))


def test_frames_go_through_jpeg_in_both_directions(probe, tmp_path):
    step, camera, row, column = np.ogrid[:20, :2, :16, :24]
    colours = np.broadcast_arrays(10 * step + 2 * row, 100 * camera + 5 * column, 200 - 9 * row)
    frames = np.stack(colours, -1).astype("u1")
    columns = episode(20) | {f"obs/{c['name']}": frames[:, k] for k, c in enumerate(CAMERAS)}
    raw = write_raw(tmp_path / "raw", [columns], system=SYSTEM | {"extero_obs": {"types": CAMERAS}})
    found = probe(raw)
    rows = np.arange(5, 8)[:, None] + H + np.arange(T + 1)
    assert np.abs(found.extero - frames[rows].reshape(3, T + 1, -1)).max() <= 5
    assert found.mean_extero_obs.size == 0

    folder = (tmp_path / "work" / FOLDER).rename(tmp_path / FOLDER)
    with h5py.File(folder / "images.hdf5") as file:
        ours = np.stack([[decode(jpeg) for jpeg in file[c["name"]]] for c in CAMERAS], 1)
    assert np.abs(found.extero - ours[rows].reshape(3, T + 1, -1)).max() <= 1

    (folder / "system.yaml").write_text(yaml.safe_dump(SYSTEM | {"extero_obs": None}))
    with h5py.File(folder / "images.hdf5", "w") as file:
        for k, described in enumerate(CAMERAS):
            table = file.create_dataset(described["name"], (20,), h5py.vlen_dtype("u1"))
            for t in range(20):
                PIL.Image.fromarray(frames[t, k]).save(jpeg := io.BytesIO(), "JPEG")
                table[t] = np.frombuffer(jpeg.getvalue(), "u1")
                ours[t, k] = decode(table[t])
    assert np.abs(probe(folder).extero - ours[rows].reshape(3, T + 1, -1)).max() <= 1

    for keep, phrase in ((-20, "frame 9 is a damaged JPEG"), (2, "frame 9 is no JPEG")):
        with h5py.File(folder / "images.hdf5", "r+") as file:
            file["wrist_10"][9] = file["wrist_10"][9][:keep]
        assert f"images.hdf5: wrist_10: {phrase}" in probe(folder, status=1)
    with h5py.File(raw, "r+") as file, h5py.File(folder / "images.hdf5") as images:
        del file["data/demo_0/obs/wrist_9"]
        file.copy(images["wrist_9"], "data/demo_0/obs/wrist_9")
        file["data/demo_0/obs/wrist_9"][4] = images["wrist_9"][4][:-20]
    assert "demo_0/obs/wrist_9: frame 4 is a damaged JPEG" in probe(raw, status=1)
    with h5py.File(raw, "r+") as file:
        put("obs/wrist_9", frames[:, 0] / 255)(file["data/demo_0"])
    assert "wrist_9: is [20, 16, 24, 3] and not uint8" in probe(raw, status=1)
