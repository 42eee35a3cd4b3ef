"""MuscleMimic's recurrent actor, as inferred from a checkpoint's names and shapes."""

from typing import ClassVar

import flax.linen as nn
import jax
import jax.numpy as jnp

from reference.model import Input, Outputs, flags
from reference.musclemimic import MuscleMimic, Scope


class RecurrentPPO(MuscleMimic):
    """The defaults give the known checkpoint's tree. `actor_widths` follow the GRU."""

    family: ClassVar[str] = "recurrent_ppo"
    entries: ClassVar[tuple[str, ...]] = ("act", "unroll", "value")

    embedding_size: int = 1840
    hidden_size: int = 1840
    actor_widths: tuple[int, ...] = (1024,)
    critic_widths: tuple[int, ...] = (*(1024,) * 12, 2048, 2048, 2048, 1024)

    rnn_input_activation: bool = True
    rnn_skip: bool = False

    @nn.compact
    def act(
        self,
        obs: jax.Array,
        noise: jax.Array | None = None,
        hidden: jax.Array | None = None,
        reset: jax.Array | None = None,
    ) -> Outputs:
        x = self.features(obs, self.actor_obs_ind)
        e = self.dense_norm(x, self.embedding_size, "actor_rnn_input", "actor_rnn_input_ln")
        if self.rnn_input_activation:
            e = self.f(e)
        h = self._first_hidden(obs, hidden)
        if reset is not None:
            h = jnp.where(reset[:, None] != 0, 0, h)
        next_h = Scope(name="actor_rnn")(
            lambda _: nn.GRUCell(self.hidden_size, name="cell")(h, e)[0]
        )
        y = next_h + e if self.rnn_skip else next_h
        mean = self.tower(y, "actor", self.actor_widths, self.action_size)
        return {"action": self.sample(mean, noise), "next_hidden": next_h}

    def unroll(self, obs: jax.Array, hidden: jax.Array | None = None, **rest: jax.Array) -> Outputs:
        """`act` along axis 1 of every input but `hidden`."""

        def step(model: RecurrentPPO, h: jax.Array, now: Outputs) -> tuple[jax.Array, jax.Array]:
            outputs = model.act(hidden=h, **now)
            return outputs["next_hidden"], outputs["action"]

        scan = nn.scan(
            step, variable_broadcast=True, split_rngs={"params": False}, in_axes=1, out_axes=1
        )
        last, actions = scan(self, self._first_hidden(obs, hidden), {"obs": obs, **rest})
        return {"action": actions, "next_hidden": last}

    def critic(self, x: jax.Array) -> jax.Array:
        return self.tower(x, "critic", self.critic_widths, 1)

    def tower(self, x: jax.Array, name: str, widths: tuple[int, ...], outputs: int) -> jax.Array:
        for i, width in enumerate(widths):
            x = self.f(self.dense_norm(x, width, f"{name}_dense_{i}", f"{name}_dense_ln_{i}"))
        return nn.Dense(outputs, name=f"{name}_output")(x)

    def _first_hidden(self, obs: jax.Array, hidden: jax.Array | None) -> jax.Array:
        return jnp.zeros((len(obs), self.hidden_size), obs.dtype) if hidden is None else hidden

    def inputs(self, entry: str, batch: int, time: int) -> dict[str, Input]:
        if entry == "value":
            return super().inputs(entry, batch, time)
        steps = (batch, time) if entry == "unroll" else (batch,)
        return {
            "obs": Input((*steps, self.observation_size)),
            "noise": Input((*steps, self.action_size), required=False),
            "hidden": Input((batch, self.hidden_size), required=False),
            "reset": Input(steps, required=False, draw=flags),
        }

    def unsaved_settings(self) -> dict[str, object]:
        readings = {"rnn_input_activation": self.rnn_input_activation, "rnn_skip": self.rnn_skip}
        return super().unsaved_settings() | readings
