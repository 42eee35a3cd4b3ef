"""Training a π-shaped policy and its correction module from episodes."""

import json
import pathlib

import jax
import ml_dtypes
import numpy as np
import orbax.checkpoint as ocp
import pytest
from flax.traverse_util import flatten_dict
from judge import assert_says, check, jit
from small_pi05 import PLAIN, with_module
from training import command, metrics_of, train

from reference.model import random_inputs, random_weights
from reference.openpi import Robot
from reference.pi05 import Pi05, read_observation, velocity
from reference.replay import assert_close, leaves_of, replay_pi05, under

TASK = pathlib.Path(__file__).resolve().parents[2] / "examples/foresight/robot.yaml"
SHARED = {
    "family": "pi05",
    "collect": {"episodes": 3, "episode_length": 12},
    "batch_size": 6,
    "eval_samples": 24,
    "learning_rate": 3e-3,
    "warmup_steps": 2,
}
POLICY = SHARED | {
    "task": str(TASK),
    "model": {
        "action_dim": 3,
        "vision": {"image_size": 8, "patch_size": 4, "width": 8, "mlp_dim": 9, "depth": 1}
        | {"num_heads": 2},
        "language": {"width": 12, "mlp_dim": 10},
        "expert": {"width": 8, "mlp_dim": 11},
        "depth": 2,
        "num_heads": 2,
        "num_kv_heads": 1,
        "head_dim": 4,
    },
    "settings": {"action_horizon": 4, "max_token_len": 8, "discrete_state_input": False},
    "stages": {"policy": {"steps": 100}},
}
MODULE = SHARED | {
    "task": str(TASK),
    "module": dict.fromkeys(["action_embed_dim", "gru_hidden_dim", "time_embed_dim"], 8)
    | {"proprio_embed_dim": 8, "num_reducer_heads": 2, "num_future_heads": 1, "calm_start": True},
    "settings": {"max_delta_t": 3},
    "full_llm_trainable": False,
}


def stages(**steps):
    return {"stages": {name: {"steps": count} for name, count in steps.items()}}


@pytest.fixture(scope="module")
def policy(motoric, tmp_path_factory):
    return train(motoric, POLICY, tmp_path_factory.mktemp("pi05") / "policy")


@pytest.fixture(scope="module")
def bundle(motoric, policy):
    recipe = MODULE | stages(reducer=4, mean=60, joint=4)
    return train(motoric, recipe, policy.parents[1] / "bundle", "--from", policy)


def changed(before, after):
    return {path for path, leaf in before.items() if not np.array_equal(leaf, after[path])}


@pytest.mark.parametrize("is_pi05", [True, False], ids=["π0.5", "π0"])
def test_the_flow_losss_gradient_agrees_with_jax(motoric, tmp_path, is_pi05):
    model = with_module(PLAIN.clone(is_pi05=is_pi05, lora_ranks=(0, 2)))
    weights, rng = random_weights(model), np.random.default_rng(0)
    seen = random_inputs(model, "sample", batch=3)
    state, noise = seen.pop("state"), seen.pop("noise")
    actions, time = rng.normal(size=noise.shape).astype(np.float32), np.float32([0.01, 0.4, 1])
    row_weights = rng.random(noise.shape[:2], np.float32)

    def loss(w):
        def of_sample(seen, state, noise, actions, t):
            prefix = read_observation(w, **{name: x[None] for name, x in seen.items()})
            x = t * noise + (1 - t) * actions
            return (velocity(w, prefix, state[None], None, x[None], t)[0] - (noise - actions)) ** 2

        errors = jax.vmap(of_sample)(seen, state, noise, actions, time)
        return (row_weights * errors.mean(axis=-1)).sum(axis=-1).mean()

    value, gradient = jit(jax.value_and_grad(loss))(weights["params"]["pi0"])
    batch = seen | {"state": state, "noise": noise, "actions": actions, "time": time}
    batch = {name: x[None] for name, x in (batch | {"action_weights": row_weights}).items()}
    ours = replay_pi05(motoric.path, model.save(weights, tmp_path), stages(policy=1), batch)
    np.testing.assert_allclose(ours["0/loss/total"], value, rtol=1e-4)
    assert_close(under("gradient/params/pi0/", ours), flatten_dict(gradient, sep="/"), 2e-4, 1e-3)


def test_a_new_policy_learns_and_flax_runs_what_it_saves(motoric, policy):
    losses = [row["eval/action"] for row in metrics_of(policy.parent) if "eval/action" in row]
    assert losses[-1] < 0.7 * losses[0]
    tree = ocp.PyTreeCheckpointer().restore(policy / "params")["params"]
    model = Pi05(
        patch=4,
        patches_across=2,
        image_depth=1,
        image_heads=2,
        image_head_size=4,
        image_mlp=9,
        vocabulary=len(tree["PaliGemma"]["llm"]["embedder"]["input_embedding"]),
        depth=2,
        heads=2,
        head_size=4,
        widths=(12, 8),
        mlps=(10, 11),
        action_size=3,
        action_horizon=4,
        max_token_len=8,
    )
    inputs = random_inputs(model, "sample", batch=2)
    check(motoric, model, policy, {"params": {"pi0": tree}}, "sample", inputs)


def test_a_frozen_prefix_computes_each_frames_hidden_states_once(motoric, policy, bundle, tmp_path):
    computed = sum(row.get("hidden_states_computed", 0) for row in metrics_of(bundle.parent))
    assert 0 < computed <= 2 * 12
    recipe = MODULE | stages(reducer=4, mean=60, joint=4) | {"cache_hidden_states": False}
    again = train(motoric, recipe, tmp_path / "run", "--from", policy, threads=2)
    assert_close(
        leaves_of(motoric.path, again / "params"),
        leaves_of(motoric.path, bundle / "params"),
        1e-5,
        0,
    )


@pytest.mark.parametrize(
    ("stage", "moves", "stays"),
    [
        (
            "reducer",
            ["token_reducer", "mlp_1", "action_out_proj"],
            ["future_head", "llm/layers/mlp/"],
        ),
        ("mean", ["mean_head", "time_encoder"], ["pi0", "token_reducer", "logvar_head"]),
        ("joint", ["logvar_head", "mean_head", "mlp_1"], ["token_reducer", "img", "time_mlp"]),
        ("module", ["token_reducer", "logvar_head"], ["pi0"]),
        ("calibration", ["logvar_head"], ["pi0", "mean_head", "encoder"]),
        ("consistency", ["token_reducer", "mean_head", "mlp_1"], ["img"]),
        ("control", ["mlp_1"], ["img", "token_reducer"]),
    ],
)
def test_a_stage_changes_only_its_own_weights(motoric, bundle, tmp_path, stage, moves, stays):
    step = train(motoric, MODULE | stages(**{stage: 2}), tmp_path / "run", "--from", bundle)
    before, after = (leaves_of(motoric.path, folder / "params") for folder in (bundle, step))
    found = " ".join(changed(before, after))
    assert [part for part in moves + stays if part in found] == moves
    if stage == "control":
        assert not any(x.any() for path, x in after.items() if "mean_head" in path)


def test_a_run_resumes_within_any_stage_to_the_same_bits(motoric, policy, bundle, tmp_path):
    recipe = MODULE | stages(reducer=4, mean=60, joint=4)
    train(motoric, recipe, tmp_path / "run", "--from", policy, "--set", "updates=2")
    for updates in 4, 30, 68:
        flags = "--from", policy, "--set", f"updates={updates}"
        step = train(motoric, recipe, tmp_path / "run", *flags, threads=2)
    assert not changed(
        leaves_of(motoric.path, step / "params"), leaves_of(motoric.path, bundle / "params")
    )


def test_a_checkpoint_records_its_heads_and_its_origin(motoric, policy, bundle):
    done = motoric("sim", bundle, "--set", "delay=2")
    assert_says(done.stderr, "chunk_origin=arrival", "max_delta_t=3")
    assert "assum" not in done.stderr
    # The module alone, as Jetson-PI releases one, carries them too.
    done = motoric(
        "sim",
        policy,
        "--set",
        "schedule=corrected",
        "--set",
        f"correction={bundle / 'module'}",
        "--set",
        "delay=2",
    )
    assert_says(done.stderr, "chunk_origin=arrival")


def test_a_record_changes_only_with_the_weights_that_it_describes(motoric, bundle, tmp_path):
    recipe = SHARED | stages(mean=1) | {"settings": {"chunk_origin": "observation"}}
    message = motoric.error(*command(recipe, tmp_path / "run", "--from", bundle))
    assert_says(message, "chunk_origin", "the module has arrival")
    done = motoric("sim", bundle, "--set", "max_delta_t=9")
    assert_says(done.stderr, "trained with max_delta_t=3, and not 9")


def test_the_examples_recipes_run(motoric, tmp_path):
    def run(name, *flags):
        few = "--set", "collect.episodes=3", "--set", "updates=1", "--set", "eval_samples=4"
        motoric("train", TASK.with_name(f"{name}.yaml"), "--out", tmp_path / name, *few, *flags)
        return motoric.json("sim", tmp_path / name)["steps"]

    assert run("policy") == 60
    assert run("module", "--from", tmp_path / "policy") == 60
    assert run("refine", "--from", tmp_path / "module") == 60
    assert run("control", "--from", tmp_path / "policy") == 60


def test_a_module_is_trained_for_a_bfloat16_policy_from_logged_episodes(motoric, policy, tmp_path):
    weights = jax.tree.map(lambda x: x.astype(ml_dtypes.bfloat16), random_weights(PLAIN))
    start = PLAIN.save(weights, tmp_path / "start")
    Robot(PLAIN).save(start)
    recipe = {k: v for k, v in MODULE.items() if k != "collect"} | stages(module=2)
    recipe["data"] = str(policy.parent / "episodes.hdf5")
    recipe["settings"] = POLICY["settings"] | {"max_token_len": 40}
    assert_says(
        motoric.error(*command(recipe, tmp_path / "no", "--from", start)), "statistics: data"
    )
    step = train(motoric, recipe | {"statistics": "data"}, tmp_path / "run", "--from", start)
    saved = ocp.PyTreeCheckpointer().restore(step / "params")["params"]["pi0"]
    jax.tree.map(
        lambda a, b: np.testing.assert_array_equal(a, b, strict=True),
        saved,
        weights["params"]["pi0"],
    )
    assert json.loads((step / "assets/robot/norm_stats.json").read_text())["norm_stats"]["actions"]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"stages": {}}, "no stage has any steps"),
        ({"stages": {"polcy": {"steps": 1}}}, "no stage has any steps.*policy"),
        (stages(mean=1), "name one with --from"),
        ({"task": None}, "data.*is missing"),
        ({"model": POLICY["model"] | {"action_dim": 1}}, "larger model.action_dim"),
        ({"settings": {"action_horizn": 4}}, "did you mean 'action_horizon'"),
    ],
)
def test_a_bad_recipe_is_refused(motoric, tmp_path, changes, cause):
    assert_says(motoric.error(*command(POLICY | changes, tmp_path / "run")), cause)
