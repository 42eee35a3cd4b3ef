"""The teacher's and the student's training: their losses, their labels, and their runs."""

import json
import signal

import jax
import numpy as np
import optax
import pytest
import yaml
from flax.traverse_util import flatten_dict
from judge import assert_says, jit, saved
from test_train import running
from training import CARTPOLE, HIDDEN_VELOCITIES, command, metrics_of, state_of, train

from reference.distill import Distill, Sizes, student_loss, student_optimizer, teacher_loss
from reference.model import normal, random_inputs, saved_tree
from reference.replay import assert_close, leaves_of, replay, under

SMALL = Sizes(
    chunk_size=6,
    image_shape=(8, 12, 1),
    patch=4,
    width=8,
    blocks=1,
    heads=2,
    mlp_width=9,
    feature_size=5,
    physics_width=6,
    rank=2,
    embedding_widths=(3, 7),
    flow_widths=(10, 11),
    teacher_widths=(12, 13),
)
COMMON = {
    "family": "distill",
    "task": "sled",
    "depth_size": [8, 12],
    "updates": 2,
    "num_envs": 3,
    "num_steps": 4,
    "num_evals": 1,
    "num_eval_envs": 1,
}
TEACHER = COMMON | {
    "stage": "teacher",
    "teacher_hidden_layers": [12, 13],
    "num_minibatches": 2,
    "init_std": 0.2,
    "final_std": 0.05,
    "anneal_lr": True,
}
# Without the keys that shape the student, this suits any checkpoint.
STUDENT_STEPS = COMMON | {"stage": "student", "batch_size": 4, "gradient_steps": 2}
STUDENT = STUDENT_STEPS | {
    "chunk_size": 6,
    "buffer_capacity": 50,
    "vit_patch_size": 4,
    "vit_width": 8,
    "vit_num_layers": 1,
    "vit_num_heads": 2,
    "vit_mlp_dim": 9,
    "vision_feat_dim": 5,
    "physics_hidden_dim": 6,
    "lora_rank": 2,
    "time_embed_dim": 3,
    "condition_embed_dim": 7,
    "flow_hidden_layers": [10, 11],
}


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """Both networks, as the original saves them."""
    return saved(Distill(SMALL, buffer_capacity=9), tmp_path_factory.mktemp("original"))


@pytest.fixture(scope="module")
def teacher(motoric, tmp_path_factory):
    return train(motoric, TEACHER, tmp_path_factory.mktemp("teacher") / "run")


def by_path(model, weights, network):
    leaves = flatten_dict(saved_tree(model, weights), sep="/")
    return {path: np.asarray(leaf) for path, leaf in leaves.items() if path.startswith(network)}


def check_step(original, network, loss, optimizer, results):
    """The first step's losses, its gradient, and the weights after it."""

    def step(weights):
        (total, parts), gradient = jax.value_and_grad(loss, has_aux=True)(weights)
        change, _ = optimizer.update(gradient, optimizer.init(weights), weights)
        return parts | {"total": total}, gradient, optax.apply_updates(weights, change)

    parts, gradient, after = jit(step)(original.weights)
    found = under("0/loss/", results) | under("0/policy/", results)
    assert_close(found, jax.device_get(parts), atol=1e-5, rtol=1e-5)
    gradient, after = (by_path(original.model, tree, network) for tree in (gradient, after))
    assert under("0/gradient/", results).keys() == gradient.keys()
    assert_close(under("0/gradient/", results), gradient, atol=2e-5, rtol=1e-4)
    # A key's bias has no gradient but rounding noise, which Adam amplifies.
    after = {path: leaf for path, leaf in after.items() if not path.endswith("key/bias")}
    assert_close(under("0/weight/", results), after, atol=1e-5, rtol=0)


def test_a_students_step_agrees_with_flax(motoric, original, tmp_path):
    rng = np.random.default_rng(1)
    batch = random_inputs(original.model, "denoise", batch=5)
    batch |= {"time": rng.random((5, 1), np.float32), "privileged": normal(rng, (5, 2))}
    batch["noise"] = normal(rng, batch["actions"].shape)
    keys = {"act_loss_weight": 0.7, "act_rows": 2}
    steps = {name: x[None] for name, x in batch.items()}
    results = replay(motoric.path, original.path, steps, tmp_path / "out", keys).results

    def loss(weights):
        return student_loss(original.model, weights, batch, **keys)

    check_step(original, "student", loss, student_optimizer(), results)


def test_a_teachers_step_agrees_with_flax(motoric, original, tmp_path):
    rng, steps, envs = np.random.default_rng(2), 5, 3
    obs, value = normal(rng, (steps, envs, 16)), normal(rng, (steps + 1, envs))
    rollout = {"obs": obs, "value": value, "action": normal(rng, (steps, envs, 7))}
    rollout |= {"reward": normal(rng, (steps, envs)), "done": rng.random((steps, envs)) < 0.3}
    batch = dict(
        zip(("proprio", "privileged"), np.split(obs.reshape(-1, 16), [14], 1), strict=True)
    )
    policy = motoric.run(original.path, batch, "--entry", "teacher")
    batch["action"] = rollout["action"].reshape(-1, 7)
    z = (batch["action"] - policy["mean"]) / np.exp(policy["log_std"])
    log_prob = -(z**2 / 2 + policy["log_std"] + np.log(2 * np.pi) / 2).sum(-1)
    batch["log_prob"] = log_prob + 0.3 * normal(rng, log_prob.shape)  # to both sides of the clip
    rollout["log_prob"] = batch["log_prob"]

    advantage = np.zeros_like(value)
    for t in reversed(range(steps)):
        future = 0.99 * ~rollout["done"][t] * (value[t + 1] + 0.95 * advantage[t + 1])
        advantage[t] = rollout["reward"][t] + future - value[t]
    batch |= {"advantage": advantage[:-1].ravel(), "target": (advantage + value)[:-1].ravel()}

    keys = {"updates": 1, "num_envs": envs, "num_steps": steps}
    results = replay(motoric.path, original.path, rollout, tmp_path / "out", keys).results

    def loss(weights):
        return teacher_loss(original.model, weights, batch)

    check_step(original, "teacher", loss, optax.adam(3e-4), results)


def test_a_teacher_alone_acts_and_offers_no_student(motoric, teacher, tmp_path):
    lean = tmp_path / "lean.safetensors"
    motoric("convert", teacher, lean, "--inference")
    for path in teacher, lean:
        report = motoric.json("sim", path, "--task", "sled", "--entry", "teacher", "--episodes", 1)
        assert np.isfinite(report["mean_return"])
    for entry in "act", "relay", "denoise":
        assert_says(motoric.error("bench", teacher, "--entry", entry), "no student", "--from")


def test_a_scheduled_deviation_falls_geometrically(motoric, teacher):
    deviations = [row["policy/deviation"] for row in metrics_of(teacher.parent)[1:]]
    np.testing.assert_allclose(deviations, [0.2, 0.1], rtol=1e-5)
    log_std = leaves_of(motoric.path, teacher / "default")["teacher/params/log_std"]
    np.testing.assert_allclose(np.exp(log_std), 0.05, rtol=1e-5)


def test_a_new_student_has_the_originals_tree_and_first_values(
    motoric, teacher, original, tmp_path
):
    wide = STUDENT | {"learning_rate": 0, "vit_width": 64, "flow_hidden_layers": [64, 64]}
    leaves = leaves_of(motoric.path, train(motoric, wide, tmp_path / "run", "--from", teacher))
    assert leaves.keys() == leaves_of(motoric.path, original.path).keys()
    for path, leaf in under("student/", leaves).items():
        if path.endswith(("bias", "cls_token", "lora_B/kernel", "scale")):
            assert (leaf == path.endswith("scale")).all(), path
        elif leaf.size > 400:
            splits_heads = path.split("/")[-2] in ("query", "key", "value")
            fan_in = leaf.shape[0] if splits_heads else leaf[..., 0].size
            deviation = 0.02 if path.endswith("pos_embedding") else fan_in**-0.5
            assert leaf.std() == pytest.approx(deviation, rel=0.15), path


@pytest.mark.parametrize("cloning_share", [1, 0], ids=["cloning", "DAgger"])
def test_a_label_is_what_the_teacher_would_do_from_there(motoric, teacher, tmp_path, cloning_share):
    keys = {"cloning_share": cloning_share, "handover_share": 0, "action_limit": 0.1}
    recipe = STUDENT | keys | {"num_envs": 1, "num_steps": 20}
    step = train(motoric, recipe, tmp_path / "run", "--from", teacher)
    leaves = leaves_of(motoric.path, step)
    assert_close(
        under("teacher/", leaves), under("teacher/", leaves_of(motoric.path, teacher)), 0, 0
    )
    buffer = {name: x[:40] for name, x in under("buffer/", leaves).items() if x.ndim}
    states = {name: buffer[f"{name}_obs"] for name in ("proprio", "privileged")}
    means = motoric.run(step, states, "--entry", "teacher")["mean"]
    assert np.abs(means).max() > 0.1
    chunks = buffer["action_chunks"]
    np.testing.assert_allclose(chunks[:, 0], means.clip(-0.1, 0.1), atol=1e-6)

    # Each row's episode ends where the mass changes.
    ends = np.flatnonzero(np.diff(states["privileged"][:, 0]))
    rows = np.arange(ends[-1] + 1)
    later = np.minimum(rows[:, None] + np.arange(6), ends[np.searchsorted(ends, rows), None])
    teacher_drove = np.array_equal(chunks[rows], chunks[later, 0])
    assert teacher_drove == (cloning_share == 1)


def test_the_student_takes_over_gradually_and_its_loss_falls(motoric, teacher, tmp_path):
    keys = {"updates": 8, "gradient_steps": 30, "learning_rate": 1e-2}
    run = train(motoric, STUDENT | keys, tmp_path / "run", "--from", teacher).parent
    rows = metrics_of(run)[1:]
    assert [row["train/teacher_share"] for row in rows] == [1, 1, 1, 0.5, 0, 0, 0, 0]
    assert [row["train/buffer_size"] for row in rows] == [12, 24, 36, 48, 50, 50, 50, 50]
    assert rows[-1]["loss/flow"] < rows[0]["loss/flow"] / 2
    assert {"eval/success_rate", "relay/success_rate"} <= rows[-1].keys()


@pytest.mark.parametrize("stage", ["teacher", "student"])
def test_a_run_that_is_killed_ends_as_an_unbroken_one(motoric, teacher, tmp_path, stage):
    student = STUDENT | {"action_noise": 0.1, "anneal_lr": True, "min_buffer_size": 20}
    recipe, start = (TEACHER, ()) if stage == "teacher" else (student, ("--from", teacher))
    recipe = recipe | {"updates": 16, "checkpoint_interval": 2}
    unbroken = train(motoric, recipe, tmp_path / "unbroken", *start)
    run, statuses = tmp_path / "broken", []
    for rows in 1, 4, 8:
        with running(motoric, command(recipe, run, *start, threads=2), run, rows) as process:
            pass
        statuses.append(process.returncode)
    assert -signal.SIGKILL in statuses
    mended = train(motoric, recipe, run, *start, threads=3)
    assert state_of(motoric, mended) == state_of(motoric, unbroken)
    assert metrics_of(run) == metrics_of(unbroken.parent)


def test_a_start_gives_its_sizes_its_weights_and_its_buffer(motoric, original, tmp_path):
    still = STUDENT_STEPS | {"learning_rate": 0, "updates": 1}
    first = train(motoric, still | {"buffer_capacity": 30}, tmp_path / "a", "--from", original.path)
    second = train(motoric, still, tmp_path / "b", "--from", first)
    emptied = train(
        motoric,
        still | {"restore_buffer": False, "buffer_capacity": 30},
        tmp_path / "c",
        "--from",
        first,
    )
    a, b, c = (leaves_of(motoric.path, step) for step in (first, second, emptied))
    assert_close(b, by_path(original.model, original.weights, ""), atol=0, rtol=0)
    assert [each["buffer/size"] for each in (a, b, c)] == [12, 24, 12]
    assert b["buffer/action_chunks"].shape == (30, 6, 7)
    np.testing.assert_array_equal(b["buffer/vision_obs"][:12], a["buffer/vision_obs"][:12])


@pytest.mark.parametrize(
    ("recipe", "start", "patterns"),
    [
        (TEACHER | {"stage": None}, None, ["'stage' is missing"]),
        (TEACHER | {"stage": "teachr"}, None, ["did you mean 'teacher'"]),
        (TEACHER | {"learning_rate": 1}, None, ["learning_rate", "no such key"]),
        (TEACHER | {"num_minibatches": 5}, None, ["num_minibatches", "12"]),
        (TEACHER | {"teacher_hidden_layers": [4]}, None, ["two widths"]),
        (TEACHER | {"teacher_hidden_layers": [4, 4]}, "teacher", ["another network"]),
        (TEACHER | {"task": str(CARTPOLE / "robot.yaml")}, None, ["critic_observation"]),
        (TEACHER | {"task": HIDDEN_VELOCITIES}, "teacher", ["14 observed", "3, 2 and 1"]),
        (STUDENT, None, ["--from"]),
        (STUDENT | {"task": HIDDEN_VELOCITIES}, "teacher", ["no depth camera"]),
        (STUDENT | {"vit_num_heads": 3}, "teacher", ["vit_num_heads", "3 heads"]),
        (STUDENT | {"vit_patch_size": 9}, "teacher", ["vit_patch_size", "8"]),
        (STUDENT | {"act_rows": 7}, "teacher", ["act_rows", "6"]),
        (STUDENT | {"min_buffer_size": 51}, "teacher", ["min_buffer_size", "50"]),
        (STUDENT | {"warmup_steps": 5}, "teacher", ["anneal_lr"]),
        (STUDENT | {"buffer_capacity": 10**9, "depth_size": 64}, "teacher", ["lower buffer_cap"]),
        (STUDENT | {"lora_rank": 3}, "original", ["another network", "lora_A"]),
        (STUDENT_STEPS | {"depth_size": 16}, "original", ["depth camera", "16x16"]),
    ],
)
def test_a_bad_recipe_is_named_and_leaves_no_run(
    motoric, teacher, original, tmp_path, recipe, start, patterns
):
    if recipe["task"] != "sled":
        recipe = {key: value for key, value in recipe.items() if key != "depth_size"}
    flags = ("--from", teacher if start == "teacher" else original.path) if start else ()
    assert_says(motoric.error(*command(recipe, tmp_path / "run", *flags)), *patterns)
    assert not (tmp_path / "run").exists()


def test_a_users_scene_goes_through_all_three_stages(motoric, tmp_path):
    task = yaml.safe_load((CARTPOLE / "robot.yaml").read_text()) | {
        "scene": str(CARTPOLE / "scene.xml"),
        "episode_steps": 5,
        "randomize": [{"bodies": "cart", "payload": [1, 2], "friction": [0.3, 0.4]}],
        "critic_observation": [
            {"term": "mass", "bodies": "cart"},
            {"term": "friction", "geoms": "floor"},
        ],
    }
    camera = {"term": "depth_camera", "camera": "side", "scale": 0.1}
    task["observation"] += [camera | {"size": [8, 12]}, camera | {"size": [4, 4], "name": "depth"}]
    (tmp_path / "robot.yaml").write_text(json.dumps(task))
    own = {"task": str(tmp_path / "robot.yaml")}
    teaching, learning = (
        {k: v for k, v in r.items() if k != "depth_size"} for r in (TEACHER, STUDENT)
    )
    teacher = train(motoric, teaching | own, tmp_path / "teacher")
    student = train(motoric, learning | own, tmp_path / "student", "--from", teacher)

    log = tmp_path / "log.npz"
    motoric("sim", student, "--entry", "relay", "--episodes", 4, "--record", log)
    with np.load(log) as record:
        assert record["depth"].shape == (20, 8, 12)
        masses, frictions = record["privileged"][::5].T
    assert len(set(masses)) == 4
    assert all((masses > 2) & (masses < 3) & (frictions > 0.3) & (frictions < 0.4))

    adapting = {"stage": "adapt", "data": str(log), "updates": 2, "adapt_learning_rate": 0.01}
    hint = motoric(*command(adapting, tmp_path / "adapted", "--from", student)).stdout
    assert "--entry relay" in hint
    first, *_, last = metrics_of(tmp_path / "adapted")
    assert last["eval/physics"] < first["eval/physics"] / 2
