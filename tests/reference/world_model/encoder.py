"""From what the robot has sensed and done to the latent state and its context."""

from typing import Any, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp

from reference.model import Outputs
from reference.world_model.blocks import mlp, table
from reference.world_model.sensors import Cameras, HeightMap, HeightMapEncoder, ImageEncoder


class Hidden(NamedTuple):
    """The widths of each MLP's hidden layers."""

    proprio_obs_proj: tuple[int, ...] = (128, 128)
    latent_mlp: tuple[int, ...] = (128, 128)
    act_proj: tuple[int, ...] = ()
    fut_acts_embed: tuple[int, ...] = ()
    fut_cmds_embed: tuple[int, ...] = ()
    reward_emb: tuple[int, ...] = ()
    value_emb: tuple[int, ...] = ()
    policy_dec: tuple[int, ...] = ()
    reward_dec: tuple[int, ...] = ()
    value_dec: tuple[int, ...] = ()


class Encoder(nn.Module):
    sensor: HeightMap | Cameras | None
    width: int
    hidden: Hidden
    history: int

    def setup(self) -> None:
        self.proprio_obs_proj = mlp((*self.hidden.proprio_obs_proj, self.width))
        self.act_proj = mlp((*self.hidden.act_proj, self.width))
        self.latent_mlp = mlp((*self.hidden.latent_mlp, self.width))
        self.temporal_enc = table(self, "temporal_enc", self.history + 1, self.width)
        self.type_enc = table(self, "type_enc", 3, self.width)
        if isinstance(self.sensor, HeightMap):
            self.hm_enc = HeightMapEncoder(self.sensor, self.width)
        if isinstance(self.sensor, Cameras):
            self.image_enc, self.latent_norm = ImageEncoder(self.sensor), nn.LayerNorm()

    def __call__(self, p: jax.Array, a: jax.Array, extero: Any) -> Outputs:
        """p: [batch, history + 1, proprio] and a: [batch, history, actions], both scaled."""
        batch = len(a)
        outputs = self.observe(p[:, -1], extero)
        tau, kappa = self.temporal_enc, self.type_enc
        pairs = jnp.stack([self.proprio_obs_proj(p[:, :-1]), self.act_proj(a)], axis=2)
        past = (pairs + tau[:-1, None] + kappa[:2]).reshape(batch, -1, self.width)
        now = outputs["latent"] + tau[-1] + kappa[2]
        return outputs | {"context": jnp.concatenate([past, now[:, None]], axis=1)}

    def observe(self, p: jax.Array, extero: jax.Array) -> Outputs:
        if self.sensor is None:
            return {"latent": self.latent_mlp(p)}
        if isinstance(self.sensor, HeightMap):
            feature = self.hm_enc(extero)
            return {"latent": self.latent_mlp(jnp.hstack([self.proprio_obs_proj(p), feature]))}
        features = f = self.image_enc(extero)
        if self.sensor.feature_norm == "layernorm":
            f = jax.nn.standardize(f, epsilon=1e-6)
        f = f.reshape(len(p), -1)
        joined = jnp.hstack([f, p] if self.sensor.concat_order == "images_first" else [p, f])
        latent = self.latent_norm(self.latent_mlp(joined))
        return {"latent": latent, "image_features": features}
