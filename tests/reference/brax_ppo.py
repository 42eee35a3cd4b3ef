"""The networks of Brax's PPO (google/brax), which MuJoCo Playground trains."""

import json
import pathlib
from collections.abc import Mapping
from typing import ClassVar, Literal

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import orbax.checkpoint as ocp

from reference.model import ACTIVATIONS, Input, Model, Outputs, Tree


def mlp(x: jax.Array, widths: tuple[int, ...], activation: str) -> jax.Array:
    """No activation follows the last layer."""
    for i, width in enumerate(widths):
        x = nn.Dense(width, name=f"hidden_{i}")(ACTIVATIONS[activation](x) if i else x)
    return x


class MLP(nn.Module):
    widths: tuple[int, ...]
    activation: str

    @nn.compact
    def __call__(self, x: jax.Array) -> jax.Array:
        return mlp(x, self.widths, self.activation)


class Vector(nn.Module):
    leaf: str
    size: int

    @nn.compact
    def __call__(self) -> jax.Array:
        return self.param(self.leaf, nn.initializers.zeros, (self.size,))


class NormalHead(nn.Module):
    """action = μ + s·ε"""

    widths: tuple[int, ...]
    activation: str
    action_size: int
    state_dependent_std: bool
    noise_std_type: str
    mean_clip_scale: float | None

    @nn.compact
    def __call__(self, x: jax.Array, noise: jax.Array | None) -> jax.Array:
        y = ACTIVATIONS[self.activation](MLP(self.widths, self.activation)(x))
        mean = nn.Dense(self.action_size)(y)
        if self.mean_clip_scale is not None:
            mean = self.mean_clip_scale * mean / (1 + jnp.abs(mean))
        if noise is None:
            return mean
        is_log = self.noise_std_type == "log"
        if self.state_dependent_std:
            spread = nn.Dense(self.action_size)(y)
        elif is_log:
            spread = Vector("log_value", self.action_size, name="std_logparam")()
        else:
            spread = Vector("value", self.action_size, name="std_param")()
        return mean + (jnp.exp(spread) if is_log else spread) * noise


class QuantileCritic(MLP):
    @nn.compact
    def __call__(self, x: jax.Array) -> jax.Array:
        return MLP(self.widths, self.activation)(x).mean(axis=-1)


class BraxPPO(Model):
    """The defaults are those of Playground's joystick tasks for Unitree's quadrupeds."""

    family: ClassVar[str] = "brax_ppo"

    # One size, or the name and size of each member of a dict observation.
    observation_size: int | tuple[tuple[str, int], ...] = (("state", 48), ("privileged_state", 123))
    action_size: int = 12
    policy_widths: tuple[int, ...] = (512, 256, 128)
    value_widths: tuple[int, ...] = (512, 256, 128)
    distribution: Literal["tanh_normal", "normal"] = "tanh_normal"
    state_dependent_std: bool = False
    quantiles: int | None = None
    # "0.12.1" nests both networks under one key; "0.14" splits the statistics' count in two.
    version: Literal["0.12.1", "0.12.3", "0.14"] = "0.14"
    save_critic: bool = True

    activation: str = "silu"
    normalize_observations: bool = True
    policy_obs_key: str = "state"
    value_obs_key: str = "privileged_state"
    noise_std_type: Literal["scalar", "log"] = "scalar"
    mean_clip_scale: float | None = None

    @nn.compact
    def act(self, noise: jax.Array | None = None, **observations: jax.Array) -> Outputs:
        x = self._normalised(observations, self.policy_obs_key)
        if self.distribution == "normal":
            head = NormalHead(
                self.policy_widths,
                self.activation,
                self.action_size,
                self.state_dependent_std,
                self.noise_std_type,
                self.mean_clip_scale,
                name="policy",
            )
            return {"action": head(x, noise)}
        y = MLP((*self.policy_widths, 2 * self.action_size), self.activation, name="policy")(x)
        a, b = y[:, : self.action_size], y[:, self.action_size :]
        return {"action": jnp.tanh(a if noise is None else a + (nn.softplus(b) + 0.001) * noise)}

    @nn.compact
    def value(self, **observations: jax.Array) -> Outputs:
        x = self._normalised(observations, self.value_obs_key)
        widths = (*self.value_widths, self.quantiles or 1)
        if self.quantiles:
            return {"value": QuantileCritic(widths, self.activation, name="critic")(x)}
        return {"value": MLP(widths, self.activation, name="critic")(x)[:, 0]}

    def _normalised(self, observations: Mapping[str, jax.Array], key: str) -> jax.Array:
        statistics = {
            (collection, name): self.variable(collection, name, jnp.ones, size).value
            for collection in ("mean", "std")
            for name, size in self._sizes().items()
        }
        name = self._input_name(key)
        if not self.normalize_observations:
            return observations[name]
        return (observations[name] - statistics["mean", name]) / statistics["std", name]

    def _sizes(self) -> dict[str, int]:
        size = self.observation_size
        return {"obs": size} if isinstance(size, int) else dict(size)

    def _input_name(self, key: str) -> str:
        return "obs" if isinstance(self.observation_size, int) else key

    def inputs(self, entry: str, batch: int, time: int) -> dict[str, Input]:
        name = self._input_name(self.policy_obs_key if entry == "act" else self.value_obs_key)
        inputs = {name: Input((batch, self._sizes()[name]))}
        if entry == "act":
            inputs["noise"] = Input((batch, self.action_size), required=False)
        return inputs

    def saved_settings(self) -> dict[str, object]:
        return {
            "normalize_observations": self.normalize_observations,
            "activation": self.activation,
            "policy_obs_key": self.policy_obs_key,
            "value_obs_key": self.value_obs_key,
            "noise_std_type": self.noise_std_type,
            "mean_clip_scale": self.mean_clip_scale,
        }

    def saved_path(self, path: tuple[str, ...]) -> tuple[str, ...]:
        collection, name, *rest = path
        if collection != "params":
            return ("0", collection) if isinstance(self.observation_size, int) else ("0", *path)
        if self.version == "0.12.1":
            return ("1", "policy" if name == "policy" else "value", collection, *rest)
        return ("1" if name == "policy" else "2", collection, *rest)

    def save(self, weights: Tree, run: pathlib.Path, *, with_config: bool = True) -> pathlib.Path:
        networks = {"policy": {"params": weights["params"]["policy"]}}
        if self.save_critic:
            networks["value"] = {"params": weights["params"]["critic"]}
        rest = [networks] if self.version == "0.12.1" else networks.values()
        step = run.resolve() / f"{1000:012}"
        ocp.PyTreeCheckpointer().save(step, jax.device_put((self._statistics(weights), *rest)))
        if with_config:
            (step / "ppo_network_config.json").write_text(json.dumps(self._config()))
        return step

    def _statistics(self, weights: Tree) -> Tree:
        count = 1000
        is_flat = isinstance(self.observation_size, int)
        mean, std = (weights[name]["obs"] if is_flat else weights[name] for name in ("mean", "std"))
        summed_variance = jax.tree.map(lambda s: count * s**2, std)
        statistics = {"mean": mean, "std": std, "summed_variance": summed_variance}
        if self.version != "0.14":
            return statistics | {"count": np.float32(count)}
        halves = {"hi": np.uint32(0), "lo": np.uint32(count)}
        return statistics | {"count": halves, "std_eps": np.float32(0)}

    def _config(self) -> Tree:
        network = self.saved_settings() | {
            "policy_hidden_layer_sizes": self.policy_widths,
            "value_hidden_layer_sizes": self.value_widths,
            "distribution_type": self.distribution,
            "state_dependent_std": self.state_dependent_std,
            "use_distributional_critic": self.quantiles is not None,
            "num_quantiles": self.quantiles,
        }
        size = self.observation_size
        return {
            "action_size": self.action_size,
            "observation_size": size if isinstance(size, int) else dict(size),
            "normalize_observations": network.pop("normalize_observations"),
            "network_factory_kwargs": network,
        }
