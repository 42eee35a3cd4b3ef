"""The teacher and the flow-matching student of elprofesoriqo/Reversible-Flow-Adaptation."""

import pathlib
from typing import Any, ClassVar, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax

from reference.guidance import guided_flow
from reference.model import Arrays, Input, Model, Outputs, Tree, save_step, saved_tree


class Sizes(NamedTuple):
    """The defaults are the arm's."""

    proprio_size: int = 14
    privileged_size: int = 2
    action_size: int = 7
    chunk_size: int = 16
    image_shape: tuple[int, int, int] = (64, 64, 1)
    patch: int = 8
    width: int = 128
    blocks: int = 2
    heads: int = 4
    mlp_width: int = 256
    feature_size: int = 256
    physics_width: int = 128
    rank: int = 8
    embedding_widths: tuple[int, int] = (128, 128)  # of the time, and of the observation
    flow_widths: tuple[int, int] = (256, 256)
    teacher_widths: tuple[int, int] = (256, 256)


class Teacher(nn.Module):
    widths: tuple[int, int]
    action_size: int

    @nn.compact
    def __call__(self, proprio: jax.Array, privileged: jax.Array) -> Outputs:
        h = jnp.concatenate([proprio, privileged], axis=-1)
        for width in self.widths:
            h = nn.relu(nn.Dense(width)(h))
        mean, value = nn.Dense(self.action_size)(h), nn.Dense(1)(h)
        log_std = self.param("log_std", nn.initializers.zeros, (self.action_size,))
        return {
            "mean": mean,
            "log_std": jnp.broadcast_to(log_std, mean.shape),
            "value": value[:, 0],
        }


class MlpBlock(nn.Module):
    width: int

    @nn.compact
    def __call__(self, x: jax.Array) -> jax.Array:
        hidden = nn.gelu(nn.Dense(self.width)(x))
        return nn.Dense(x.shape[-1])(hidden)


class EncoderBlock(nn.Module):
    heads: int
    mlp_width: int

    @nn.compact
    def __call__(self, x: jax.Array) -> jax.Array:
        attention = nn.MultiHeadDotProductAttention(self.heads, name="SelfAttention_0")
        x += attention(nn.LayerNorm()(x))
        return x + MlpBlock(self.mlp_width)(nn.LayerNorm()(x))


class VisionEncoder(nn.Module):
    sizes: Sizes

    @nn.compact
    def __call__(self, depth: jax.Array) -> tuple[jax.Array, jax.Array]:
        """The class token c, and the feature f."""
        sizes, batch = self.sizes, len(depth)
        patches = nn.Conv(sizes.width, (sizes.patch, sizes.patch), sizes.patch, "VALID")(depth)
        token = self.param("cls_token", nn.initializers.zeros, (1, 1, sizes.width))
        x = jnp.concatenate(
            [token.repeat(batch, axis=0), patches.reshape(batch, -1, sizes.width)], axis=1
        )
        x += self.param("pos_embedding", nn.initializers.zeros, (1, *x.shape[1:]))
        for _ in range(sizes.blocks):
            x = EncoderBlock(sizes.heads, sizes.mlp_width)(x)
        c = nn.LayerNorm()(x[:, 0])
        return c, nn.Dense(sizes.feature_size)(c)


class LowRankDense(nn.Module):
    width: int
    rank: int

    @nn.compact
    def __call__(self, x: jax.Array) -> jax.Array:
        narrow = nn.Dense(self.rank, use_bias=False, name="lora_A")(x)
        update = nn.Dense(self.width, use_bias=False, name="lora_B")(narrow)
        return nn.Dense(self.width, name="base")(x) + update


class PhysicsHead(nn.Module):
    sizes: Sizes

    @nn.compact
    def __call__(self, c: jax.Array) -> jax.Array:
        hidden = nn.gelu(LowRankDense(self.sizes.physics_width, self.sizes.rank)(c))
        return LowRankDense(self.sizes.privileged_size, self.sizes.rank)(hidden)


class Velocity(nn.Module):
    sizes: Sizes

    @nn.compact
    def __call__(self, x: jax.Array, t: jax.Array, condition: jax.Array) -> jax.Array:
        """x: [batch, chunk, actions]; t: [batch, 1]; condition: [batch, proprio + feature]"""
        widths = self.sizes.embedding_widths
        embeddings = nn.Dense(widths[0])(t), nn.Dense(widths[1])(condition)
        rows = (e[:, None].repeat(x.shape[1], axis=1) for e in embeddings)
        y = jnp.concatenate([x, *rows], axis=-1)
        for width in self.sizes.flow_widths:
            y = nn.gelu(nn.Conv(width, (3,))(y))
        return nn.Conv(x.shape[-1], (3,))(y)


class Student(nn.Module):
    sizes: Sizes

    def setup(self) -> None:
        self.VisionEncoder_0 = VisionEncoder(self.sizes)
        self.PhysicsHead_0 = PhysicsHead(self.sizes)
        self.Dense_0 = nn.Dense(self.sizes.privileged_size)
        self.UNet1D_0 = Velocity(self.sizes)


class Distill(Model):
    family: ClassVar[str] = "distill"
    entries: ClassVar[tuple[str, ...]] = ("teacher", "denoise", "act", "relay")
    covering_entries: ClassVar[tuple[str, ...]] = ("teacher", "denoise")

    sizes: Sizes = Sizes()
    buffer_capacity: int | None = 100_000  # None saves no replay buffer

    steps: int = 1

    def setup(self) -> None:
        self.expert = Teacher(self.sizes.teacher_widths, self.sizes.action_size)
        self.student = Student(self.sizes)

    def teacher(self, proprio: jax.Array, privileged: jax.Array) -> Outputs:
        return self.expert(proprio, privileged)

    def denoise(
        self, proprio: jax.Array, depth: jax.Array, actions: jax.Array, time: jax.Array
    ) -> Outputs:
        c, f = self.student.VisionEncoder_0(depth)
        return {
            "velocity": self.student.UNet1D_0(actions, time, jnp.hstack([proprio, f])),
            "physics": self.student.PhysicsHead_0(c),
            "auxiliary": self.student.Dense_0(f),
        }

    def act(self, proprio: jax.Array, depth: jax.Array, noise: jax.Array) -> Outputs:
        """Euler's method, from the noise at time 0 to the actions at time 1."""
        _, f = self.student.VisionEncoder_0(depth)
        condition = jnp.hstack([proprio, f])
        x = noise
        for k in range(self.steps):
            t = jnp.full((len(x), 1), k / self.steps, x.dtype)
            x += self.student.UNet1D_0(x, t, condition) / self.steps
        return {"actions": x}

    def act_guided(
        self,
        proprio: jax.Array,
        depth: jax.Array,
        noise: jax.Array,
        target: jax.Array,
        target_weights: jax.Array,
    ) -> Outputs:
        _, f = self.student.VisionEncoder_0(depth)
        condition = jnp.hstack([proprio, f])
        network, weights = self.student.UNet1D_0.unbind()

        def velocity(x: jax.Array, tau: float) -> Any:
            return network.apply(weights, x, jnp.full((len(x), 1), tau, x.dtype), condition)

        return {"actions": guided_flow(velocity, noise, target, target_weights, self.steps)}

    def relay(self, proprio: jax.Array, depth: jax.Array) -> Outputs:
        c, _ = self.student.VisionEncoder_0(depth)
        physics = self.student.PhysicsHead_0(c)
        return {"physics": physics, "mean": self.expert(proprio, physics)["mean"]}

    def inputs(self, entry: str, batch: int, time: int) -> dict[str, Input]:
        depth = Input((batch, *self.sizes.image_shape))
        chunk = Input((batch, self.sizes.chunk_size, self.sizes.action_size))
        further = {
            "teacher": {"privileged": Input((batch, self.sizes.privileged_size))},
            "denoise": {"depth": depth, "actions": chunk, "time": Input((batch, 1))},
            "act": {"depth": depth, "noise": chunk},
            "act_guided": {"depth": depth, "noise": chunk, "target": chunk}
            | {"target_weights": Input((batch, self.sizes.chunk_size))},
            "relay": {"depth": depth},
        }
        return {"proprio": Input((batch, self.sizes.proprio_size)), **further[entry]}

    def saved_settings(self) -> dict[str, object]:
        return {}

    def unsaved_settings(self) -> dict[str, object]:
        return {"steps": self.steps}

    def saved_path(self, path: tuple[str, ...]) -> tuple[str, ...]:
        collection, network, *rest = path
        return ("teacher" if network == "expert" else network, collection, *rest)

    def save(self, weights: Tree, run: pathlib.Path, *, with_config: bool = True) -> pathlib.Path:
        """The trainer saves no configuration. The replay buffer is as it starts: all zeros."""
        tree = saved_tree(self, weights)
        if self.buffer_capacity is not None:
            rows = {
                "proprio_obs": (self.sizes.proprio_size,),
                "privileged_obs": (self.sizes.privileged_size,),
                "vision_obs": self.sizes.image_shape,
                "action_chunks": (self.sizes.chunk_size, self.sizes.action_size),
            }
            tree["buffer"] = {
                name: np.zeros((self.buffer_capacity, *row), np.float32)
                for name, row in rows.items()
            } | {"ptr": np.int32(0), "size": np.int32(0)}
        return save_step(run, 595, tree)


def student_loss(
    model: Distill,
    weights: Tree,
    batch: Arrays,
    aux_loss_weight: float = 0.1,
    act_loss_weight: float = 0,
    act_rows: int = 3,
) -> tuple[jax.Array, Outputs]:
    """The total and its parts. The last term is motoric's, and the defaults are the original's.

    `batch` has proprio, privileged, depth, actions (the target), noise and time [batch, 1].
    """

    def denoise(x: Any, t: Any) -> Any:
        return model.apply(weights, batch["proprio"], batch["depth"], x, t, method="denoise")

    x0, x1, t = batch["noise"], batch["actions"], batch["time"]
    found = denoise(t[..., None] * x1 + (1 - t[..., None]) * x0, t)
    parts = {
        "flow": jnp.mean((found["velocity"] - (x1 - x0)) ** 2),
        "auxiliary": jnp.mean((found["auxiliary"] - batch["privileged"]) ** 2),
        "physics": jnp.mean((found["physics"] - batch["privileged"]) ** 2),
    }
    total = parts["flow"] + aux_loss_weight * (parts["auxiliary"] + parts["physics"])
    if act_loss_weight:
        one_step = denoise(jnp.zeros_like(x0), jnp.zeros_like(t))["velocity"]
        parts["act"] = jnp.mean((one_step - x1)[:, :act_rows] ** 2)
        total += act_loss_weight * parts["act"]
    return total, parts


def student_optimizer() -> optax.GradientTransformation:
    return optax.adamw(3e-4, weight_decay=1e-4)


def teacher_loss(model: Distill, weights: Tree, batch: Arrays) -> tuple[jax.Array, Outputs]:
    """`batch` has a row a sample of proprio, privileged, action, log_prob, advantage and target."""
    found: Any = model.apply(weights, batch["proprio"], batch["privileged"], method="teacher")
    densities = jax.scipy.stats.norm.logpdf(
        batch["action"], found["mean"], jnp.exp(found["log_std"])
    )
    ratio, advantage = jnp.exp(densities.sum(-1) - batch["log_prob"]), batch["advantage"]
    parts = {
        "policy": jnp.mean(jnp.maximum(-advantage * ratio, -advantage * ratio.clip(0.8, 1.2))),
        "value": jnp.mean((found["value"] - batch["target"]) ** 2),
        "entropy": jnp.sum(found["log_std"][0] + 0.5 + 0.5 * np.log(2 * np.pi)),
    }
    return parts["policy"] + 0.5 * parts["value"] - 0.01 * parts["entropy"], parts
