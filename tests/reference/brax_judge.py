"""Loads checkpoints with the real Brax, and trains on from them with its own functions.

It runs as a script in Brax's environment, and takes requests as orbax_judge.py does. The arrays
that it saves have the names that tests/train/replay.cc uses.
"""

import functools
import json
import pathlib
import sys
from typing import Any

import jax
import numpy as np
import optax
import orbax.checkpoint as ocp
from brax.training import checkpoint as any_checkpoint
from brax.training import types
from brax.training.acme import running_statistics
from brax.training.agents.ppo import checkpoint, losses, networks
from brax.training.agents.ppo.optimizer import adaptive_kl_learning_rate
from flax.traverse_util import flatten_dict

LOSS_KEYS = (
    "entropy_cost", "discounting", "reward_scaling", "gae_lambda", "clipping_epsilon",
    "normalize_advantage", "clipping_epsilon_value", "use_distributional_critic",
)  # fmt: skip
METRICS = {
    "total_loss": "loss/total",
    "policy_loss": "loss/policy",
    "v_loss": "loss/value",
    "kl_mean": "policy/kl",
    "policy_dist_mean_std": "policy/deviation",
}


def observe(sizes: Any, rows: Any) -> Any:
    """Each member of a dict observation is the first part of a row."""
    if isinstance(sizes, int):
        return rows[..., :sizes]
    return {key: rows[..., :size] for key, size in sizes.items()}


def act(step: str, rows: str) -> Any:
    """The actions of `load_policy`."""
    sizes = checkpoint.load_config(step).to_dict()["observation_size"]
    obs = observe(sizes, np.array(json.loads(rows), np.float32))
    return jax.jit(checkpoint.load_policy(step))(obs, jax.random.key(0))[0].tolist()


def named(prefix: str, tree: Any) -> dict[str, Any]:
    return {prefix + path: leaf for path, leaf in flatten_dict(tree, sep="/").items()}


def named_networks(prefix: str, params: Any) -> dict[str, Any]:
    return named(prefix, {"1": params.policy, "2": params.value})


class Trainer:
    """The steps of Brax's `train`, which keeps them to itself, on observations that are random."""

    def __init__(self, step: str, keys: dict[str, Any]) -> None:
        self.keys = keys
        self.rng = np.random.default_rng(0)
        config = checkpoint.load_config(step)
        self.sizes = config.to_dict()["observation_size"]
        self.network = any_checkpoint.get_network(config, networks.make_ppo_networks)
        statistics, *params = checkpoint.load(step)
        mode = keys.get("normalize_observations_mode", "welford")
        self.statistics = statistics.replace(mode=running_statistics.init_state({}, mode=mode).mode)
        self.params = losses.PPONetworkParams(*params)

        loss = functools.partial(
            losses.compute_ppo_loss,
            ppo_network=self.network,
            vf_coefficient=keys["vf_loss_coefficient"],
            **{key: keys[key] for key in LOSS_KEYS if key in keys},
        )
        self.gradient = jax.jit(jax.grad(loss, has_aux=True))
        self.optimizer = optax.chain(
            optax.clip_by_global_norm(keys.get("max_grad_norm") or np.inf),
            optax.inject_hyperparams(optax.adam)(learning_rate=keys["learning_rate"]),
        )
        resume = ocp.PyTreeCheckpointer().restore(pathlib.Path(step) / "resume")
        saved = resume["opt_state"]["inner_state"][1][0]
        moments = (losses.PPONetworkParams(**saved[name]) for name in ("mu", "nu"))
        clip, adam = jax.jit(self.optimizer.init)(self.params)
        inner = optax.ScaleByAdamState(saved["count"], *moments), *adam.inner_state[1:]
        self.state = clip, adam._replace(inner_state=inner)

    def roll_out(self, steps: int, envs: int) -> dict[str, Any]:
        """Columns [step, environment, …], and the policy's own record of them as `extras`."""
        width = max(jax.tree.leaves(self.sizes))
        obs = self.rng.normal(0.3, size=(steps + 1, envs, width)).astype(np.float32)
        done = np.float32(self.rng.random((steps, envs)) < 0.3)
        make_policy = networks.make_inference_fn(
            self.network, True, self.keys.get("use_distributional_critic", False)
        )
        policy = make_policy((self.statistics, self.params.policy, self.params.value))
        actions, extras = jax.jit(policy)(observe(self.sizes, obs[:-1]), jax.random.key(0))
        return {
            "obs": obs[:-1],
            "next_obs": obs[1:],
            "reward": np.float32(self.rng.normal(size=done.shape)),
            "done": done,
            "fallen": done * (self.rng.random(done.shape) < 0.5),
            "noise": np.asarray(jax.random.normal(jax.random.key(0), actions.shape)),
            "extras": jax.device_get(extras),
        }

    def differentiate(self, sequences: dict[str, Any], seed: int) -> tuple[Any, Any, Any]:
        """For columns [sequence, step, …]: the gradient, the metrics and the entropy's noise."""
        data = types.Transition(
            observation=observe(self.sizes, sequences["obs"]),
            action=(),
            reward=sequences["reward"],
            discount=1 - sequences["done"],
            next_observation=observe(self.sizes, sequences["next_obs"]),
            extras={
                "state_extras": {"truncation": sequences["done"] - sequences["fallen"]},
                "policy_extras": sequences["extras"],
            },
        )
        key = jax.random.key(seed)
        gradient, metrics = self.gradient(self.params, self.statistics, data, key)
        noise = jax.random.normal(key, sequences["noise"].swapaxes(0, 1).shape)
        return gradient, {ours: metrics[name] for name, ours in METRICS.items()}, noise

    def record_minibatch(self, rollout: dict[str, Any]) -> tuple[Any, Any]:
        """The recording and its results. The old policy is made to differ, so that clips bite."""
        length, size = self.keys["unroll_length"], self.keys["batch_size"]
        batch = jax.tree.map(lambda x: x[:length, :size], rollout)
        extras = batch["extras"] = jax.tree.map(
            lambda x: np.float32(x + 0.2 * self.rng.normal(size=x.shape)), batch["extras"]
        )
        swapped = jax.tree.map(lambda x: x.swapaxes(0, 1), batch)
        gradient, metrics, noise = self.differentiate(swapped, seed=1)
        old = self.network.parametric_action_distribution.create_dist(extras["distribution_params"])
        recording = {name: batch[name] for name in ("reward", "done", "fallen")} | {
            "obs": all_observations(batch),
            "action": extras["raw_action"],
            "old_log_prob": extras["log_prob"],
            "old_value": extras["value"],
            "old_mean": old.loc,
            "old_deviation": np.broadcast_to(old.scale, old.loc.shape),
            "noise": noise,
        }
        return recording, metrics | named_networks("gradient/", gradient)

    def record_update(self, rollout: dict[str, Any]) -> tuple[Any, Any, Any]:
        """The recording, the means of its metrics, and the checkpoint that follows."""
        keys, length = self.keys, self.keys["unroll_length"]
        adapts = keys.get("learning_rate_schedule") == "ADAPTIVE_KL"
        sequences = jax.tree.map(
            lambda x: np.concatenate(x.reshape(-1, length, *x.shape[1:]).swapaxes(1, 2)), rollout
        )
        count = len(sequences["obs"])
        orders = [self.rng.permutation(count) for _ in range(keys["num_updates_per_batch"])]
        merged = jax.jit(running_statistics.update, static_argnames="until_count")(
            self.statistics,
            observe(self.sizes, sequences["obs"]),
            until_count=keys.get("normalize_until_count"),
        )
        if not adapts:
            self.statistics = merged

        noises, history, descend = [rollout["noise"]], [], jax.jit(self.descend)
        for seed, chosen in enumerate(np.reshape(orders, (-1, keys["batch_size"]))):
            minibatch = jax.tree.map(functools.partial(np.take, indices=chosen, axis=0), sequences)
            gradient, metrics, noise = self.differentiate(minibatch, seed)
            if adapts:
                self.state, metrics["optimizer/rate"] = adaptive_kl_learning_rate(
                    self.state, metrics["policy/kl"], keys["desired_kl"]
                )
            self.params, self.state = descend(gradient, self.params, self.state)
            noises.append(noise)
            history.append(metrics)

        recording = {name: rollout[name] for name in ("reward", "done", "fallen")} | {
            "obs": all_observations(rollout),
            "noise": np.concatenate([np.ravel(noise) for noise in noises]),
            "permutation": orders,
        }
        means = jax.tree.map(lambda *values: np.mean(values), *history)
        statistics = {name: getattr(merged, name) for name in ("mean", "std", "summed_variance")}
        statistics["count"] = {"hi": merged.count.hi, "lo": merged.count.lo}
        return recording, means, named("0/", statistics) | named_networks("", self.params)

    def descend(self, gradient: Any, params: Any, state: Any) -> tuple[Any, Any]:
        updates, state = self.optimizer.update(gradient, state)
        return optax.apply_updates(params, updates), state


def all_observations(rollout: dict[str, Any]) -> Any:
    return np.concatenate([rollout["obs"], rollout["next_obs"][-1:]])


def record(step: str, recipe: str, folder: str) -> None:
    """Saves a minibatch and an update, each with what Brax makes of it, as files in `folder`."""
    keys = json.loads(recipe)
    trainer = Trainer(step, keys)
    stretches = keys["batch_size"] * keys["num_minibatches"] // keys["num_envs"]
    rollout = trainer.roll_out(stretches * keys["unroll_length"], keys["num_envs"])
    names = ("minibatch", "minibatch_results", "update", "update_results", "update_checkpoint")
    records = (*trainer.record_minibatch(rollout), *trainer.record_update(rollout))
    for name, arrays in zip(names, records, strict=True):
        np.savez(pathlib.Path(folder) / name, **arrays)


if __name__ == "__main__":
    jax.config.update("jax_disable_most_optimizations", True)  # Each function runs a few times.
    json.dump([globals()[name](*words) for name, *words in json.load(sys.stdin)], sys.stdout)
