"""MuscleMimic's residual towers."""

from typing import ClassVar, Literal

import flax.linen as nn
import jax

from reference.musclemimic import MuscleMimic, Scope


class ResidualPPO(MuscleMimic):
    """The defaults give the published checkpoint's tree."""

    family: ClassVar[str] = "residual_ppo"

    observation_size: int = 1446
    optimizer: Literal["adamw", "muon"] | None = "adamw"
    gated: bool = True

    def actor(self, x: jax.Array) -> jax.Array:
        return Scope(name="actor")(lambda s: self.tower(s, x, self.actor_widths, self.action_size))

    def critic(self, x: jax.Array) -> jax.Array:
        return Scope(name="critic")(lambda s: self.tower(s, x, self.critic_widths, 1))

    @nn.nowrap
    def tower(
        self, scope: nn.Module, x: jax.Array, widths: tuple[int, ...], outputs: int
    ) -> jax.Array:
        """A block for each pair of widths, and a tail for an odd one at the end."""
        for k in range(len(widths) // 2):
            x = self.block(scope, x, k, widths[2 * k], widths[2 * k + 1])
        if len(widths) % 2:
            x = self.f(self.dense_norm(x, widths[-1], "tail_dense", "tail_ln"))
        return nn.Dense(outputs, name="output")(x)

    @nn.nowrap
    def block(self, scope: nn.Module, x: jax.Array, k: int, inner: int, width: int) -> jax.Array:
        """f(skip + w·u)"""
        u = self.f(self.dense_norm(x, inner, f"block{k}_layer0_dense", f"block{k}_layer0_ln"))
        u = self.dense_norm(u, width, f"block{k}_layer1_dense", f"block{k}_layer1_ln")
        skip = x if x.shape[-1] == width else nn.Dense(width, name=f"block{k}_proj")(x)
        if not self.gated:
            return self.f(skip + 0.1 * u)
        gate = scope.param(f"res_gate_{k}", nn.initializers.zeros, (1,))
        return self.f(skip + nn.sigmoid(gate) * u)
