"""What the three families of MuscleMimic (amathislab/musclemimic) share."""

import pathlib
from collections.abc import Callable
from typing import Literal

import flax.linen as nn
import jax
import jax.numpy as jnp
import orbax.checkpoint as ocp

from reference.model import ACTIVATIONS, Input, Model, Outputs, Tree

Ranges = tuple[tuple[int, int], ...]  # half-open, in the order in which a tower reads them


class RunningMeanStd(nn.Module):
    @nn.compact
    def __call__(self, obs: jax.Array) -> jax.Array:
        mean = self.variable("run_stats", "mean", jnp.zeros, obs.shape[-1]).value
        variance = self.variable("run_stats", "var", jnp.ones, obs.shape[-1]).value
        self.variable("run_stats", "count", jnp.zeros, ())
        return (obs - mean) / jnp.sqrt(variance + 1e-8)


class MuscleMimic(Model):
    """A normaliser before an actor and a critic, which each family supplies."""

    observation_size: int = 2418
    action_size: int = 354
    actor_widths: tuple[int, ...] = (1024,) * 5
    critic_widths: tuple[int, ...] = (1024,) * 5
    use_layernorm: bool = True
    optimizer: Literal["adamw", "muon"] | None = "muon"  # whose state the checkpoint holds

    activation: str = "silu"
    layernorm_eps: float = 1e-5
    actor_obs_ind: Ranges | None = None
    critic_obs_ind: Ranges | None = None

    def actor(self, x: jax.Array) -> jax.Array:
        raise NotImplementedError

    def critic(self, x: jax.Array) -> jax.Array:
        raise NotImplementedError

    @nn.compact
    def act(self, obs: jax.Array, noise: jax.Array | None = None) -> Outputs:
        return {"action": self.sample(self.actor(self.features(obs, self.actor_obs_ind)), noise)}

    @nn.compact
    def value(self, obs: jax.Array) -> Outputs:
        return {"value": self.critic(self.features(obs, self.critic_obs_ind))[:, 0]}

    def features(self, obs: jax.Array, group: Ranges | None) -> jax.Array:
        x = RunningMeanStd()(obs)
        return jnp.concatenate([x[:, begin:end] for begin, end in group], axis=1) if group else x

    def sample(self, mean: jax.Array, noise: jax.Array | None) -> jax.Array:
        if noise is None:
            return mean
        log_std = self.param("log_std", nn.initializers.zeros, (self.action_size,))
        return mean + jnp.exp(log_std) * noise

    @nn.nowrap
    def f(self, x: jax.Array) -> jax.Array:
        return ACTIVATIONS[self.activation](x)

    @nn.nowrap
    def dense_norm(self, x: jax.Array, width: int, dense: str, norm: str) -> jax.Array:
        """LN(Dense(x)). The weights go to the module that calls this, under the given names."""
        x = nn.Dense(width, name=dense)(x)
        return nn.LayerNorm(self.layernorm_eps, name=norm)(x) if self.use_layernorm else x

    def inputs(self, entry: str, batch: int, time: int) -> dict[str, Input]:
        inputs = {"obs": Input((batch, self.observation_size))}
        if entry == "act":
            inputs["noise"] = Input((batch, self.action_size), required=False)
        return inputs

    def saved_settings(self) -> dict[str, object]:
        return {"activation": self.activation, "layernorm_eps": self.layernorm_eps}

    def unsaved_settings(self) -> dict[str, object]:
        groups = {"actor_obs_ind": self.actor_obs_ind, "critic_obs_ind": self.critic_obs_ind}
        return {
            name: ",".join(f"{begin}:{end}" for begin, end in group)
            for name, group in groups.items()
            if group
        }

    def save(self, weights: Tree, run: pathlib.Path, *, with_config: bool = True) -> pathlib.Path:
        state = dict(weights)
        if self.optimizer:
            # Imported here, because optax would count against JAX's cold start.
            from reference.optimizers import trained_state

            state["opt_state"] = trained_state(self.optimizer, weights["params"])
        items = {
            "train_state": ocp.args.StandardSave(jax.device_put(state) | {"step": 128}),
            "metadata": ocp.args.JsonSave({"step": 128, "update_number": 1}),
        }
        if with_config:
            items["config"] = ocp.args.JsonSave({"experiment": self._experiment()})
        step = run.resolve() / "checkpoint_1"
        with ocp.Checkpointer(ocp.CompositeCheckpointHandler()) as checkpointer:
            checkpointer.save(step, ocp.args.Composite(**items))
        return step

    def _experiment(self) -> Tree:
        return self.saved_settings() | {
            "actor_hidden_layers": self.actor_widths,
            "critic_hidden_layers": self.critic_widths,
            "use_layernorm": self.use_layernorm,
            "actor_obs_group": "actor" if self.actor_obs_ind else None,
            "critic_obs_group": "critic" if self.critic_obs_ind else None,
            "use_moe": False,
            "n_seeds": 1,
        }


class Scope(nn.Module):
    """Puts the weights that `body` makes under this module's name."""

    @nn.compact
    def __call__(self, body: Callable[[nn.Module], jax.Array]) -> jax.Array:
        return body(self)
