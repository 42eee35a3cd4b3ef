"""MuscleMimic's plain towers."""

from typing import ClassVar

import flax.linen as nn
import jax

from reference.musclemimic import MuscleMimic, Scope


class MlpPPO(MuscleMimic):
    """The defaults are those of `conf_fullbody_demo`."""

    family: ClassVar[str] = "mlp_ppo"

    def actor(self, x: jax.Array) -> jax.Array:
        return Scope(name="actor")(lambda _: self.tower(x, self.actor_widths, self.action_size))

    def critic(self, x: jax.Array) -> jax.Array:
        return Scope(name="critic")(lambda _: self.tower(x, self.critic_widths, 1))

    @nn.nowrap
    def tower(self, x: jax.Array, widths: tuple[int, ...], outputs: int) -> jax.Array:
        for i, width in enumerate(widths):
            x = self.f(self.dense_norm(x, width, f"Dense_{i}", f"LayerNorm_{i}"))
        return nn.Dense(outputs, name=f"Dense_{len(widths)}")(x)
