"""The muscle environment against NumPy, and its commands as a user runs them."""

import json
import pathlib
import shutil

import mujoco
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from reference.myofullbody import (
    SCENE,
    SITE_BODIES,
    SITES,
    Environment,
    Episode,
    Pose,
    compile_body,
    replay,
    resample,
)

EXAMPLES = pathlib.Path(__file__).resolve().parents[2] / "examples/myofullbody"
SQUAT = dict(np.load(EXAMPLES / "clips/squat.npz"))
MUSCLES = 354


@pytest.fixture(scope="module")
def probe(motoric):
    return motoric.path.with_name("myo_probe")


def make_clip(frames=16, frequency=100, seed=0):
    """Part of the squat, in the air, away from the origin, turning, and with every joint astir."""
    rng = np.random.default_rng(seed)
    qpos = SQUAT["qpos"][10 : 10 + frames] + rng.normal(0, 1e-3, (frames, 89))
    qpos[:, :3] += [2, -3, 0.01]
    turns = Rotation.from_rotvec([0.05, 0.1, 3.0] + 0.02 * np.arange(frames)[:, None] * [0, 0, 1])
    qpos[:, 3:7] = turns.as_quat(scalar_first=True)
    return SQUAT | {
        "qpos": qpos.astype(np.float32),
        "qvel": rng.normal(0, 0.3, (frames, 88)).astype(np.float32),
        "split_points": np.array([0, frames], np.int32),
        "frequency": np.array(float(frequency)),
    }


def rule(name, **limits):
    return {"terminal_state_type": f"{name}TerminalStateHandler", "terminal_state_params": limits}


def random_config(case, clips):
    """Cases 2k and 2k + 1 have opposite switches, so that each is tried both ways."""
    rng = np.random.default_rng(case // 2)

    def switches(pattern, names):
        return {pattern.format(n): bool(rng.integers(2) == case % 2) for n in names.split()}

    def numbers(pattern, names, high):
        return {pattern.format(name): rng.uniform(0.1, 1) * high for name in names.split()}

    muscles = "muscle_length muscle_velocity muscle_force muscle_excitation muscle_activation"
    terms = "qpos qvel root_pos root_vel rpos rquat rvel"
    goal = "enable_mimic_site_rpos_observations use_concise_lookahead enable_motion_phase"
    env = switches("enable_{}_observations", f"joint_pos joint_vel touch_sensor {muscles}") | {
        "goal_params": switches("{}", goal) | {"n_step_lookahead": 2 + case, "n_step_stride": 3},
        "control_params": {"apply_mode": ("direct", "incremental")[case // 2]},
        "reward_params": numbers("{}_w_sum", terms, 1)
        | numbers("{}_w_exp", terms, 3)
        | numbers("{}_coeff", "action_out_of_bounds activation_energy", 0.3)
        | numbers("{}_coeff", "action_rate", 3e-4)
        | numbers("{}_coeff", "joint_torque joint_acc", 1e-8)
        | switches("use_{}", "mean_exp_reward")
        | {"sites_for_mimic": list(rng.permutation(SITES)[: 3 + 4 * case])},
    }
    few = {"exclude_sites": SITES[3:9]}
    root = "MeanRelativeSiteDeviationWithRoot"
    far = {"mean_site_deviation_threshold": 9, "root_deviation_threshold": 9}
    near = {"mean_site_deviation_threshold": 0.04}
    training, validation = [
        (
            rule("MeanRelativeSiteDeviation", **near, **few),
            rule("MeanSiteDeviation", **near, **few),
        ),
        (rule(root, **far | near), rule(root, **far | {"root_deviation_threshold": 0.02})),
        (rule(root, **far, root_orientation_threshold=0.1), rule("No")),
        (
            rule("MeanSiteDeviation", **near),
            rule("MeanSiteDeviation", **near, enable_site_check=False),
        ),
    ][case]
    return {
        "clips": str(clips),
        "env_params": env | training,
        "validation": validation,
        "len_obs_history": (1, 2, 3, 3)[case],
        "split_goal": case == 3,
        "revision": switches("corrected_{}", "angular_velocity muscle_paths"),
    }


@pytest.mark.parametrize("case", range(4))
def test_any_configuration_steps_as_numpy_does(probe, tmp_path, case):
    clip = make_clip()
    np.savez(tmp_path / "clip.npz", **clip)
    config = random_config(case, tmp_path / "clip.npz")
    actions = np.random.default_rng(case).normal(0, 0.8, (14, MUSCLES)).astype(np.float32)
    episodes = [Episode(config, actions, 3, purpose) for purpose in ("training", "evaluation")]
    results = replay(probe, episodes)
    for episode, got in zip(episodes, results, strict=True):
        env = Environment(episode, clip["qpos"].astype(float), clip["qvel"].astype(float))
        np.testing.assert_allclose(got["obs"][0], env.observe(), rtol=1e-5, atol=1e-5)
        for i, action in enumerate(actions.astype(float)):
            for name, want in env.step(action).items():
                assert got[name][i] == pytest.approx(float(want), abs=1e-5), (name, i)
            np.testing.assert_allclose(got["obs"][i + 1], env.observe(), rtol=1e-5, atol=1e-5)
    # The comparison saw both sides of the rule, and a penalty below its cap.
    assert set(results[0]["absorbing"]) == set(results[0]["finished"]) == {0, 1}
    assert results[0]["penalty_total"].max() > -1


def test_clips_of_any_rate_and_length_are_resampled_as_scipy_does(probe, tmp_path):
    sizes = [(2, 30), (3, 25), (4, 60), (5, 40), (17, 29.97), (25, 120), (22, 300), (9, 100)]
    clips = [make_clip(frames, frequency) for frames, frequency in sizes]
    for i, clip in enumerate(clips):
        np.savez(tmp_path / f"{i}.npz", **clip)
    config, none = {"clips": str(tmp_path)}, np.zeros((0, MUSCLES))
    results = replay(probe, [Episode(config, none, clip=i) for i in range(len(clips))])
    for clip, got in zip(clips, results, strict=True):
        qpos, qvel = resample(*(clip[key].astype(float) for key in ("qpos", "qvel", "frequency")))
        np.testing.assert_allclose(got["clip_qpos"], qpos, atol=1e-6)
        np.testing.assert_allclose(got["clip_qvel"], qvel, atol=1e-4)


def stored_sites(clip, is_compact):
    """What the original's full form adds, with the sites in another order."""
    model = compile_body()
    data = mujoco.MjData(model)
    sites = SITES[::-1]
    bodies = [model.body(SITE_BODIES[name]).id for name in sites]
    rows = []
    for data.qpos, data.qvel in zip(clip["qpos"], clip["qvel"], strict=True):
        mujoco.mj_forward(model, data)
        row = {"site_xpos": data.xpos[bodies], "site_xmat": data.xmat[bodies]}
        if is_compact:
            row |= {"cvel_parent": data.cvel[bodies], "subtree_com_root": data.subtree_com[1]}
        else:
            row |= {"cvel": data.cvel, "subtree_com": data.subtree_com}
        rows.append({key: np.float32(value) for key, value in row.items()})
    names = {"site_names": sites, "body_names": [model.body(i).name for i in range(model.nbody)]}
    return names | {key: [row[key] for row in rows] for key in rows[0]}


class Trap:
    """Unpickling it would make a file."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return pathlib.Path.touch, (self.path,)


def test_every_form_of_a_clip_gives_the_same_episode(probe, tmp_path):
    clip, other = make_clip(), make_clip(seed=1)
    # The joints backwards, and one more that the body lacks.
    backwards = {
        "joint_names": np.array(["tail", *clip["joint_names"][::-1]], ">U40"),
        "jnt_type": [1, *clip["jnt_type"][::-1]],
        "qpos": np.hstack([np.ones((16, 4)), clip["qpos"][:, :6:-1], clip["qpos"][:, :7]]),
        "qvel": np.hstack([np.ones((16, 3)), clip["qvel"][:, :5:-1], clip["qvel"][:, :6]]),
    }
    pickles = dict.fromkeys(("metadata", "site_names", "cvel"), Trap(tmp_path / "was_run"))
    joined = {key: np.vstack([clip[key], other[key]]) for key in ("qpos", "qvel")}
    forms = [{}, backwards, pickles, stored_sites(clip, False), stored_sites(clip, True)]
    forms += [stored_sites(other, False), joined | {"split_points": [0, 16, 32]}]
    (tmp_path / "clips/deeper").mkdir(parents=True)
    (tmp_path / "clips/._0.npz").write_text("left by macOS")
    for i, form in enumerate(forms):
        np.savez_compressed(tmp_path / f"clips/deeper/{i}.npz", **clip | form)

    config, actions = {"clips": str(tmp_path / "clips")}, np.zeros((2, MUSCLES))
    plain, *alike, stale, first, second = replay(
        probe, [Episode(config, actions, clip=i) for i in range(len(forms) + 1)]
    )
    for got in (*alike, first):
        np.testing.assert_allclose(got["obs"], plain["obs"], atol=1e-5)
    assert np.array_equal(second["clip_qvel"], other["qvel"])
    assert np.abs(stale["obs"] - plain["obs"]).max() > 0.1, "stored sites are preferred"
    assert not (tmp_path / "was_run").exists()


def test_the_example_clips_stand_on_the_floor_and_keep_their_balance():
    model = compile_body()
    data = mujoco.MjData(model)
    for file in (EXAMPLES / "clips").iterdir():
        for data.qpos in np.load(file)["qpos"][::20]:
            mujoco.mj_forward(model, data)
            ankle, toes = Pose(model, data).p[-2:]
            assert toes[1] < data.subtree_com[1, 1] < ankle[1]
            assert 0 < toes[2] < 0.04


TINY = {"num_envs": 2, "num_steps": 4, "num_minibatches": 1, "actor_hidden_layers": "[8]"}
TINY |= {"critic_hidden_layers": "[8]", "validation.num": 0, "len_obs_history": 2}


def settings(**values):
    return [word for key, value in values.items() for word in ("--set", f"{key}={value}")]


def train(*, out, **values):
    return ["train", EXAMPLES / "small.yaml", "--out", out, *settings(**TINY | values)]


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clips")
    np.savez(folder / "short.npz", **make_clip(5))
    shutil.copy(EXAMPLES / "clips/stand.npz", folder)
    return folder


@pytest.fixture(scope="module")
def run(motoric, clips, tmp_path_factory):
    out = tmp_path_factory.mktemp("myo") / "run"
    motoric(*train(out=out, updates=2, clips=clips))
    return out


def saved_config(run):
    return json.loads(max(run.glob("*/config/metadata")).read_text())["experiment"]


def test_a_trained_policy_is_evaluated_clip_by_clip_from_its_own_configuration(
    motoric, run, tmp_path
):
    flags = ("--episodes", 2, "--sample")
    report = motoric.json("sim", run, *flags, "--threads", 2)
    short, stand = report["clips"]
    assert (report["body_version"], report["other_knee_signs"]) == ("1.0.5", False)
    assert (short["name"], short["falls"], short["steps"]) == ("short", 0, 8)
    assert (short["frame_coverage"], short["early_termination_rate"]) == (1, 0)
    assert (stand["falls"], report["falls"], report["early_termination_rate"]) == (2, 2, 0.5)
    assert stand["mean_time_before_fall"] == pytest.approx(stand["steps"] / 2 * 0.01)
    assert report["frame_coverage"] == pytest.approx((report["steps"] + 4) / (2 * (5 + 1001)))
    errors = short["err_rpos"] * short["steps"] + stand["err_rpos"] * stand["steps"]
    assert report["err_rpos"] == pytest.approx(errors / report["steps"])

    table = motoric("sim", run, *flags, "--record", tmp_path / "steps.npz").stdout
    record = np.load(tmp_path / "steps.npz")
    returns = np.bincount(record["episode"], record["reward"])
    assert returns == pytest.approx(report["returns"], rel=1e-12), "the same on any threads"
    assert len(set(returns)) == 4
    assert table.splitlines()[4].split()[:2] == ["all", f"{report['mean_return']:.1f}"]


def test_the_zero_baseline_is_filmed_beside_its_reference(motoric, run, tmp_path):
    record, film = tmp_path / "steps.npz", tmp_path / "film.gif"
    flags = settings(action="zero", clips=EXAMPLES / "clips/wave.npz")
    flags += ["--task", "MyoFullBody", "--steps", 2, "--record", record, "--video", film]
    motoric("sim", run, *flags)
    assert np.array_equal(np.load(record)["action"], np.zeros((2, MUSCLES)))
    gif = film.read_bytes()
    palette = np.frombuffer(gif, np.uint8, 3 * 256, 13).reshape(-1, 3).astype(int)
    assert (palette[:, 1] > palette[:, [0, 2]].max(axis=1) + 30).any(), "the reference is green"


def test_a_resumed_run_equals_an_unbroken_one_and_needs_the_same_task(
    motoric, run, clips, tmp_path
):
    out = tmp_path / "run"
    motoric(*train(out=out, updates=1, clips=clips))
    other = {"clips": EXAMPLES / "clips/stand.npz", "env_params.reward_params.rvel_w_sum": 1}
    message = motoric.error(*train(out=out, updates=2, **other))
    assert "other clips" in message
    assert "env_params.reward_params.rvel_w_sum 0.0 (not 1.0)" in message
    motoric(*train(out=out, updates=2, clips=shutil.copytree(clips, tmp_path / "moved")))
    motoric("diff", out, run)


def test_from_inherits_the_task_in_the_originals_form(motoric, run, tmp_path):
    (tmp_path / "more.yaml").write_text("updates: 1\nenv_params: {horizon: 7}\n")
    motoric("train", tmp_path / "more.yaml", "--from", run, "--out", tmp_path / "run")
    before, after = saved_config(run), saved_config(tmp_path / "run")
    assert before["env_params"]["goal_params"]["use_concise_lookahead"] is True
    assert before["validation"]["terminal_state_params"]["root_deviation_threshold"] == 0.5
    assert after["env_params"] == before["env_params"] | {"horizon": 7}
    for key in ("clips", "len_obs_history", "split_goal", "validation"):
        assert after[key] == before[key]


@pytest.mark.parametrize(
    ("setting", "phrases"),
    [
        ("len_obs_history=1", ["takes 838 inputs", "has 419", "joint velocities", " 88 "]),
        ("env_params.disable_fingers=false", ["354 actions", "416 muscles"]),
        ("env_params.terminal_state_type=NoTerminalStateHandler", ["set validation.terminal_"]),
        ("validation.solvr=training", ["did you mean 'validation.solver'"]),
        ("action=none", ["choose from policy, zero"]),
        ("scene=nowhere.xml", ["nowhere.xml", "pip install", "musclemimic-models==1.0.5"]),
    ],
)
def test_sim_refuses_with_the_cause(motoric, run, setting, phrases):
    message = motoric.error("sim", run, "--set", setting)
    assert all(phrase in message for phrase in phrases), message


def test_train_refuses_what_belongs_to_other_tasks(motoric, tmp_path):
    assert "robot file's key" in motoric.error(*train(out=tmp_path / "a", delay=1))
    assert "choose mlp_ppo" in motoric.error(*train(out=tmp_path / "b", family="brax_ppo"))


def test_the_other_knee_signs_are_told_from_the_model_itself(motoric, run, tmp_path):
    package = shutil.copytree(SCENE.parents[2], tmp_path / "musclemimic_models")
    for file in (package / "model/leg/assets").glob("*.xml"):
        file.write_text(file.read_text().replace(" -0.369499 ", " 0.369499 "))
    done = motoric("sim", run, "--scene", tmp_path, "--steps", 1, "--json")
    report = json.loads(done.stdout)
    assert (report["body_version"], report["other_knee_signs"]) == ("unknown", True)
    assert "left knee" in done.stderr


@pytest.mark.parametrize(
    ("change", "phrase"),
    [
        ({"qpos": np.where(np.arange(89) == 9, np.nan, make_clip()["qpos"])}, "qpos[0, 9] is NaN"),
        ({"qvel": np.full((16, 88), np.inf)}, "qvel[0, 0] is inf"),
        ({"joint_names": [f"bone{i}" for i in range(83)]}, "knows none of its 83 joints"),
        ({"joint_names": SQUAT["joint_names"].astype(object)}, "pickled"),
        ({"joint_names": ["base", *SQUAT["joint_names"][1:]]}, "no free joint 'root'"),
        ({"joint_names": [*SQUAT["joint_names"][:-1], "lat_bending"]}, "'lat_bending' twice"),
        ({"jnt_type": np.full(83, 3)}, "jnt_type of 'root'"),
        ({"jnt_type": [0]}, "83 joint_names but 1"),
        ({"qvel": np.zeros((15, 88))}, "[15, 88]"),
        ({"qvel": np.zeros(0)}, "no numbers under 'qvel'"),
        ({"qpos": np.zeros((16, 89))}, "quaternion in frame 0"),
        ({"split_points": [0, 15, 16]}, "at least 2 for each clip"),
        ({"frequency": 0.01}, "frequency is 0.01"),
        ({"frequency": 5000}, "and so 1 at 100 Hz"),
    ],
)
def test_a_bad_clip_is_refused_by_name(motoric, run, tmp_path, change, phrase):
    np.savez(tmp_path / "bad_clip.npz", **make_clip() | change)
    message = motoric.error("sim", run, "--set", f"clips={tmp_path}/bad_clip.npz")
    assert phrase in message
    assert "bad_clip" in message.replace(str(tmp_path), "")
