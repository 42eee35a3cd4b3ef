"""The world model's heads and entries, and its checkpoint."""

import pathlib
from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import numpy.typing as npt
import yaml
from flax.traverse_util import unflatten_dict

from reference.model import Input, Model, Outputs, Tree, save_step, saved_tree
from reference.world_model.blocks import (
    Embed,
    Memory,
    Scaler,
    Stack,
    TransformerDecoder,
    TransformerEncoder,
    mlp,
    table,
)
from reference.world_model.encoder import Encoder, Hidden
from reference.world_model.planner import MANIPULATION_PLANNER, Planner, Search
from reference.world_model.sensors import Cameras, HeightMap

STACKS = "dynamics", "policy", "reward", "value"
LARGEST_GROUP = 64  # of candidates that pass through the layers together


class Present(NamedTuple):
    """What all the candidates of one control step share."""

    latent: jax.Array  # the context's last row, [batch, 1, 1, width]
    commands: jax.Array  # scaled, [batch, 1, horizon + 1, commands]
    memories: list[Memory]  # the dynamics' keys and values of the context
    policy: jax.Array  # [batch, horizon, actions]


def join(*parts: jax.Array, axis: int = -1) -> jax.Array:
    """Concatenates, after giving each part as many candidates (axis 1) as the others."""
    n = max(part.shape[1] for part in parts)
    return jnp.concatenate([jnp.broadcast_to(x, (len(x), n, *x.shape[2:])) for x in parts], axis)


def along_axis_1(step: Callable[..., Any]) -> Callable[..., Any]:
    """Scans `step(model, carry, slice)`, with the same weights in each step."""
    return nn.scan(
        step, variable_broadcast=True, split_rngs={"params": False}, in_axes=1, out_axes=1
    )


def pixels(rng: np.random.Generator, shape: tuple[int, ...]) -> npt.NDArray[Any]:
    return rng.integers(0, 256, shape, np.uint8)


class WorldModel(Model):
    """The defaults are those of the published Go2 checkpoint. The blind model has no sensor."""

    family: ClassVar[str] = "world_model"
    entries: ClassVar[tuple[str, ...]] = ("encode", "predict", "plan")
    covering_entries: ClassVar[tuple[str, ...]] = ("predict",)

    sensor: HeightMap | Cameras | None = HeightMap()
    proprio_size: int = 35
    action_size: int = 12
    command_size: int = 3
    history: int = 25
    horizon: int = 25
    width: int = 64
    hidden: Hidden = Hidden()
    # In the order of STACKS.
    stacks: tuple[Stack, ...] = (
        Stack(2, 8, "causal"),
        Stack(4, 8, "causal"),
        Stack(1, 4, "none"),
        Stack(1, 4, "none"),
    )
    planner: Planner = Planner()

    def setup(self) -> None:
        width, hidden = self.width, self.hidden
        self.scaler = {name: Scaler(size) for name, size in self.scaler_sizes().items()}
        self.encoder = Encoder(self.sensor, width, hidden, self.history)
        self.dynamics, self.policy = (TransformerDecoder(width, s) for s in self.stacks[:2])
        self.reward, self.value = (TransformerEncoder(width, s) for s in self.stacks[2:])
        self.fut_acts_embed = Embed((*hidden.fut_acts_embed, width))
        self.reward_emb = Embed((*hidden.reward_emb, width))
        self.value_emb = Embed((*hidden.value_emb, width))
        self.policy_dec = mlp((*hidden.policy_dec, self.action_size))
        self.reward_dec = mlp((*hidden.reward_dec, 1))
        self.value_dec = mlp((*hidden.value_dec, 1))
        if self.command_size:
            self.fut_cmds_embed = Embed((*hidden.fut_cmds_embed, width))
        else:
            self.policy_query = table(self, "policy_query", self.horizon, width)

    def encode(
        self, proprio_obs_hist: jax.Array, acts_hist: jax.Array, extero_obs: jax.Array | None = None
    ) -> Outputs:
        if isinstance(self.sensor, HeightMap):
            extero_obs = self.scaler["extero_obs"](extero_obs)  # type: ignore[arg-type]
        p, a = self.scaler["proprio_obs"](proprio_obs_hist), self.scaler["actions"](acts_hist)
        return self.encoder(p, a, extero_obs)

    def present(self, fut_cmds: jax.Array | None = None, **observed: jax.Array) -> Present:
        c = self.encode(**observed)["context"]
        if fut_cmds is None:
            g = jnp.zeros((len(c), 1, self.horizon + 1, 0))
            queries = jnp.broadcast_to(self.policy_query, (len(c), 1, *self.policy_query.shape))
        else:
            g = self.scaler["commands"](fut_cmds)[:, None]
            queries = self.fut_cmds_embed(g[:, :, :-1])
        policy = self.policy_dec(self.policy(queries, self.policy.remember(c)))[:, 0]
        policy = self.scaler["actions"].undo(policy)
        return Present(c[:, None, -1:], g, self.dynamics.remember(c), policy)

    def imagine(self, now: Present, candidates: jax.Array) -> Outputs:
        """candidates: [batch, n, horizon, actions], unscaled"""
        u, g = self.scaler["actions"](candidates), now.commands
        z = self.dynamics(self.fut_acts_embed(u), now.memories)
        before = join(now.latent, z[:, :, :-1], axis=2)
        rewards = self.reward_dec(self.reward(self.reward_emb(join(before, u, g[:, :, :-1]))))
        values = self.value_dec(self.value(self.value_emb(join(z, g[:, :, 1:]))))
        return {
            "latents": z,
            "rewards": self.scaler["rewards"].undo(rewards)[..., 0],
            "values": self.scaler["values"].undo(values)[..., 0],
        }

    def predict(self, fut_acts: jax.Array, **observed: jax.Array) -> Outputs:
        now = self.present(**observed)
        return self.imagine(now, fut_acts) | {"actions": now.policy}

    def score(self, now: Present, candidates: jax.Array) -> jax.Array:
        """The returns, [batch, n], in groups whose activations stay in the cache."""
        batch, n, *sequence = candidates.shape
        size = max(d for d in range(1, LARGEST_GROUP + 1) if n % d == 0)
        if size == n:
            future = self.imagine(now, candidates)
            return self.planner.returns(future["rewards"], future["values"])
        each = along_axis_1(lambda model, _, group: (None, model.score(now, group)))
        _, returns = each(self, None, candidates.reshape(batch, -1, size, *sequence))
        return jnp.reshape(returns, (batch, n))

    def search(
        self,
        prev_mean: jax.Array,
        policy_noise: jax.Array,
        sample_noise: jax.Array,
        **observed: jax.Array,
    ) -> tuple[Outputs, jax.Array]:
        """The plan, and the returns that it was chosen by: [batch, iterations, candidates]."""
        now = self.present(**observed)
        priors = now.policy[:, None] + self.planner.base_act_std * policy_noise
        prior_returns = self.score(now, priors)

        def iterate(model: WorldModel, last: Search, noise: jax.Array) -> tuple[Search, jax.Array]:
            fresh = last.mean[:, None] + last.std[:, None] * noise
            returns = jnp.hstack([model.score(now, fresh), prior_returns])
            return model.planner.refit(last, jnp.hstack([fresh, priors]), returns), returns

        found, returns = along_axis_1(iterate)(self, self.planner.start(prev_mean), sample_noise)
        return {"actions": found.mean, "std": found.std, "policy_actions": now.policy}, returns

    def plan(self, **inputs: jax.Array) -> Outputs:
        return self.search(**inputs)[0]

    def inputs(self, entry: str, batch: int, time: int) -> dict[str, Input]:
        """`time` counts the candidates of `predict`."""
        sequence, planner = (self.horizon, self.action_size), self.planner
        inputs = {
            "proprio_obs_hist": Input((batch, self.history + 1, self.proprio_size)),
            "acts_hist": Input((batch, self.history, self.action_size)),
        }
        if isinstance(self.sensor, HeightMap):
            inputs["extero_obs"] = Input((batch, self.sensor.size))
        if isinstance(self.sensor, Cameras):
            shape = batch, self.sensor.number, *self.sensor.image_size, 3
            inputs["extero_obs"] = Input(shape, draw=pixels)
        if self.command_size and entry != "encode":
            inputs["fut_cmds"] = Input((batch, self.horizon + 1, self.command_size))
        if entry == "predict":
            inputs["fut_acts"] = Input((batch, time, *sequence))
        if entry == "plan":
            inputs["prev_mean"] = Input((batch, *sequence))
            inputs["policy_noise"] = Input((batch, planner.num_priors, *sequence))
            inputs["sample_noise"] = Input(
                (batch, planner.iterations, planner.num_samples, *sequence)
            )
        return inputs

    @nn.nowrap
    def scaler_sizes(self) -> dict[str, int]:
        """Of the scalers that the model applies."""
        sizes = {
            "proprio_obs": self.proprio_size,
            "extero_obs": self.sensor.size if isinstance(self.sensor, HeightMap) else 0,
            "actions": self.action_size,
            "commands": self.command_size,
            "rewards": 1,
            "values": 1,
        }
        return {name: size for name, size in sizes.items() if size}

    def saved_settings(self) -> dict[str, object]:
        settings: dict[str, object] = {
            f"{name}_mask": stack.mask for name, stack in zip(STACKS, self.stacks, strict=True)
        }
        if isinstance(self.sensor, HeightMap):
            settings["height_map"] = f"{self.sensor.length}x{self.sensor.width}"
            settings["height_strides"] = ",".join(map(str, self.sensor.strides))
        return settings

    def unsaved_settings(self) -> dict[str, object]:
        settings = self.planner._asdict()
        if isinstance(self.sensor, Cameras):
            for name in "image_norm", "feature_norm", "concat_order":
                settings[name] = getattr(self.sensor, name)
        return settings

    def saved_path(self, path: tuple[str, ...]) -> tuple[str, ...]:
        _, top, *rest = path
        if top.startswith("scaler_"):
            return ("scaler", "scaler_params", top.removeprefix("scaler_"), *rest)
        return (top, *rest)

    def save(self, weights: Tree, run: pathlib.Path, *, with_config: bool = True) -> pathlib.Path:
        """Returns the run's folder, which holds the configuration and one step."""
        tree = saved_tree(self, weights)
        dropout = {"key": np.array([0, 42], np.uint32), "count": np.uint32(367_004)}
        tree["dynamics"]["layers"]["0"]["attention_1"]["rngs"] = {"default": dropout}
        scalers = tree["scaler"]["scaler_params"]
        if self.sensor is None:  # The blind model keeps the scaler of the map that it ignores.
            scalers["extero_obs"] = {name: np.ones(315, np.float32) for name in ("mean", "std")}
        for name in "commands", "extero_obs":
            scalers.setdefault(name, {"mean": None, "std": None})
        save_step(run, 367_004, tree)
        if with_config:
            (run / "model_config.yaml").write_text(yaml.safe_dump(configuration(self)))
        return run


def configuration(model: WorldModel) -> Tree:
    """The part of the training configuration that describes the model."""
    keys: Tree = {
        "model.latent_dim": model.width,
        "model.dataset.history_length": model.history,
        "model.dataset.prediction_length": model.horizon,
        "scaler_params_struct": model.scaler_sizes(),
        "system.cmd.dim": model.command_size,
    }
    for name, stack in zip(STACKS, model.stacks, strict=True):
        keys[f"model.{name}.attention"] = {
            "layers": stack.layers,
            "heads": stack.heads,
            "mask": None if stack.mask == "none" else stack.mask,
            "mlp_hidden_size_factor": stack.mlp_factor,
        }
    if isinstance(sensor := model.sensor, HeightMap):
        keys["model.encoder.extero_obs.height_cnn"] = {
            "features": sensor.features,
            "kernel_size": sensor.kernel_size,
            "projection_hidden_dims": sensor.projection_widths,
            "strides": sensor.strides,
        }
        scan = {"name": "height_scan", "dim": [sensor.length, sensor.width]}
        keys["system.extero_obs.types"] = [scan]
    return dict(unflatten_dict(keys, sep="."))


MANIPULATION = WorldModel(
    sensor=Cameras(),
    proprio_size=20,
    action_size=7,
    command_size=0,
    history=5,
    horizon=5,
    stacks=(Stack(3, 4, "causal"), Stack(4, 8, "causal"), Stack(1, 1, "none"), Stack(1, 1, "none")),
    planner=MANIPULATION_PLANNER,
)
