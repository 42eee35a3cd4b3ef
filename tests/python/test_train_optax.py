"""optax restores our checkpoints into its own state, and takes the same next steps as we do."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
import optax
import orbax.checkpoint as ocp
import pytest
from flax.traverse_util import flatten_dict
from judge import jit
from training import MLP, RECURRENT, RESIDUAL, train

from reference.mlp_ppo import MlpPPO
from reference.model import flags, normal
from reference.recurrent_ppo import RecurrentPPO
from reference.replay import assert_close, replay, structure_of, under
from reference.residual_ppo import ResidualPPO

SIZES = {"observation_size": 5, "action_size": 1, "critic_widths": (7,)}
MODELS = {
    "mlp_ppo": MlpPPO(**SIZES, actor_widths=(9,)),
    "residual_ppo": ResidualPPO(**SIZES, actor_widths=(9, 6)),
    "recurrent_ppo": RecurrentPPO(**SIZES, actor_widths=(9,), embedding_size=6, hidden_size=8),
}
# A run stops after 3 of its 10 updates of 2 steps. The replay then passes each bend of a schedule.
UPDATES, STEPS_PER_UPDATE, STEPS, NOT_FINITE = 10, 2, 9, 1
LOSS = {"clip_eps": 0.2, "clip_eps_vf": 0.1, "vf_coef": 0.7, "ent_coef": 0.02}
SHARED = LOSS | {"total_timesteps": UPDATES * 48, "max_grad_norm": 2.0, "anneal_lr": True}
COSINE = {"lr_schedule_type": "warmup_cosine", "warmup_steps": 4, "min_lr_ratio": 0.2}
MUON = {"optimizer_type": "muon"}
RECIPES = {
    "adamw": RESIDUAL | SHARED | {"anneal_lr": False, "weight_decay": 0.1},
    "adamw_cosine_fixed_std": MLP | SHARED | COSINE | {"learnable_std": False},
    "muon_linear_decays": RECURRENT
    | SHARED
    | MUON
    | {"muon_config": {"weight_decay": 0.2, "adam_weight_decay": 0.1}},
    "muon_hold_no_nesterov": MLP
    | SHARED
    | COSINE
    | MUON
    | {"lr_schedule_type": "warmup_hold_cosine", "muon_config": {"nesterov": False, "beta": 0.8}},
    "muon_adaptive": MLP
    | SHARED
    | MUON
    | {"anneal_lr": False, "muon_config": {"adaptive": True, "ns_steps": 3}},
}


def rate_of(recipe):
    peak, kind = recipe["lr"], recipe.get("lr_schedule_type", "linear")
    if not recipe["anneal_lr"]:
        return peak
    schedule = optax.linear_schedule(peak, 0, UPDATES)
    if kind != "linear":
        warmup = recipe["warmup_steps"]
        fall = warmup if kind == "warmup_cosine" else UPDATES // 2
        cosine = optax.cosine_decay_schedule(peak, UPDATES - fall, recipe["min_lr_ratio"])
        schedule = optax.join_schedules([optax.linear_schedule(0, peak, warmup), cosine], [fall])
    return lambda count: schedule(count // STEPS_PER_UPDATE)


def optimizer_of(recipe):
    if recipe.get("optimizer_type") == "muon":
        update = optax.contrib.muon(rate_of(recipe), **recipe["muon_config"])
    else:
        update = optax.adamw(rate_of(recipe), eps=1e-5, weight_decay=recipe.get("weight_decay", 0))
    clip = optax.clip_by_global_norm(recipe["max_grad_norm"])
    return optax.apply_if_finite(optax.chain(clip, update), 10**7)


def ppo_loss(model, params, run_stats, batch):
    apply = functools.partial(model.apply, {"params": params, "run_stats": run_stats})
    seen = {name: batch[name] for name in ("obs", "hidden", "reset") if name in batch}
    mean = apply(**seen, method="unroll" if "hidden" in batch else "act")["action"]
    value = apply(batch["obs"].reshape(-1, 5), method="value")["value"].reshape(mean.shape[:-1])

    log_prob = jax.scipy.stats.norm.logpdf(batch["action"], mean, jnp.exp(params["log_std"]))
    ratio = jnp.exp(log_prob.sum(-1) - batch["old_log_prob"])
    advantage = (batch["advantage"] - batch["advantage"].mean()) / (batch["advantage"].std() + 1e-8)
    clipped = ratio.clip(1 - LOSS["clip_eps"], 1 + LOSS["clip_eps"])
    actor_loss = -jnp.minimum(ratio * advantage, clipped * advantage).mean()
    reach = LOSS["clip_eps_vf"]
    held = value.clip(batch["old_value"] - reach, batch["old_value"] + reach)
    errors = jnp.maximum((value - batch["target"]) ** 2, (held - batch["target"]) ** 2)
    entropy = (params["log_std"] + 0.5 * np.log(2 * np.pi * np.e)).sum()
    return actor_loss + LOSS["vf_coef"] * 0.5 * errors.mean() - LOSS["ent_coef"] * entropy


@functools.cache
def loss_and_gradient(family):
    return jit(jax.value_and_grad(functools.partial(ppo_loss, MODELS[family])))


def random_batches(family):
    rng = np.random.default_rng(0)
    axes = (STEPS, 4, 6) if family == "recurrent_ppo" else (STEPS, 24)
    batches = {name: normal(rng, axes) for name in ("advantage", "target")}
    batches["target"][-2:] += 10  # for gradients that are clipped
    batches |= {"obs": normal(rng, (*axes, 5)), "action": normal(rng, (*axes, 1))}
    batches["obs"][NOT_FINITE].flat[3] = np.nan
    batches["old_value"] = 0.1 * normal(rng, axes)
    batches["old_log_prob"] = 0.2 * normal(rng, axes) - 0.9 - 0.5 * batches["action"][..., 0] ** 2
    if family == "recurrent_ppo":
        batches |= {"hidden": normal(rng, (STEPS, 4, 8)), "reset": flags(rng, axes)}
    return batches


def restore(step, optimizer):
    """Into optax's own tree, which Orbax requires the stored one to match."""
    stored = ocp.PyTreeCheckpointer().metadata(step / "train_state").item_metadata.tree
    tree = {name: stored[name] for name in ("params", "run_stats", "step")}
    tree = jax.tree.map(lambda leaf: np.zeros(leaf.shape, leaf.dtype), tree)
    tree["opt_state"] = jax.tree.map(
        lambda leaf: np.zeros(leaf.shape, leaf.dtype),
        jax.eval_shape(optimizer.init, tree["params"]),
    )
    with ocp.StandardCheckpointer() as checkpointer:
        return checkpointer.restore(step / "train_state", tree)


def by_path(tree):
    leaves = jax.tree.leaves_with_path(jax.device_get(tree))
    return {jax.tree_util.keystr(path): np.asarray(leaf) for path, leaf in leaves}


@pytest.mark.parametrize("name", RECIPES)
def test_optax_goes_on_from_our_checkpoint_as_we_do(motoric, tmp_path, name):
    recipe, optimizer = RECIPES[name], optimizer_of(RECIPES[name])
    start, batches = train(motoric, recipe, tmp_path / "run"), random_batches(recipe["family"])
    ours = replay(motoric.path, start, batches, tmp_path / "replay", {})

    @jit
    def descend(gradient, state, params):
        updates, state = optimizer.update(gradient, state, params)
        return optax.apply_updates(params, updates), state

    tree = restore(start, optimizer)
    params, state = tree["params"], tree["opt_state"]
    for step in range(STEPS):
        batch = {key: values[step] for key, values in batches.items()}
        loss, gradient = loss_and_gradient(recipe["family"])(params, tree["run_stats"], batch)
        if not recipe.get("learnable_std", True):
            gradient["log_std"] = np.zeros(1, np.float32)
        params, state = descend(gradient, state, params)

        found = under(f"{step}/", ours.results)
        assert found["optimizer/skipped_steps"] == (step == NOT_FINITE) == state.notfinite_count
        if step != NOT_FINITE:
            expected = flatten_dict({"gradient/params": gradient, "loss/total": loss}, sep="/")
            assert_close(found, expected, 5e-5, 1e-3)
        assert_close(under("weight/params/", found), flatten_dict(params, sep="/"), 1e-5, 0)

    norms = [ours.results[f"{step}/optimizer/gradient_norm"] for step in range(STEPS)]
    assert np.nanmin(norms) < recipe["max_grad_norm"] < np.nanmax(norms)
    assert_close(by_path(restore(ours.step, optimizer)["opt_state"]), by_path(state), 1e-5, 1e-3)

    theirs = jax.device_put(tree | {"opt_state": state}) | {"step": 0}
    with ocp.StandardCheckpointer() as checkpointer:
        checkpointer.save(tmp_path / "theirs", theirs)
    assert structure_of(ours.step / "train_state") == structure_of(tmp_path / "theirs")
