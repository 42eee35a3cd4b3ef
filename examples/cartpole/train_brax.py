"""Trains the cart-pole's swing-up with Brax's PPO on MJX, and saves it as Brax does.

usage: train_brax.py OUT_DIR

The observation and the action must stay as robot.yaml describes them.
"""

import argparse
import functools
import pathlib
from collections.abc import Mapping

import jax
import jax.numpy as jnp
import mujoco
from brax.envs.base import Env, State
from brax.training.agents.ppo import networks, train
from mujoco import mjx

SCENE = pathlib.Path(__file__).with_name("scene.xml")
CONTROL_PERIOD = 0.02  # seconds
EPISODE_STEPS = 500


def observe(data: mjx.Data) -> jax.Array:
    position, angle = data.qpos
    return jnp.array([position, jnp.cos(angle), jnp.sin(angle), *data.qvel])


def reward(data: mjx.Data, action: jax.Array) -> jax.Array:
    """1 for a pole at rest, upright over the middle of the rail, with the motor off."""
    position, angle = data.qpos
    upright = (1 + jnp.cos(angle)) / 2
    centred = (1 + jnp.exp(-4 * position**2)) / 2
    still = jnp.exp(-0.1 * data.qvel[1] ** 2)  # without this, the policy learns to whirl
    gentle = 1 - 0.2 * action[0] ** 2
    near_bumper = jnp.maximum(jnp.abs(position) - 0.9, 0)
    return jnp.asarray(upright * centred * still * gentle - 3 * near_bumper)


class SwingUp(Env):  # type: ignore[misc]
    observation_size = 5
    action_size = 1
    backend = "mjx"

    def __init__(self) -> None:
        model = mujoco.MjModel.from_xml_path(str(SCENE))
        self.model = mjx.put_model(model)
        self.hanging = jnp.asarray(model.key("hanging").qpos)
        self.substeps = round(CONTROL_PERIOD / model.opt.timestep)

    def reset(self, rng: jax.Array) -> State:
        """Starts near `hanging`, or at any angle so that the policy learns to recover."""
        spread_key, position_key, velocity_key = jax.random.split(rng, 3)
        spread = jnp.where(jax.random.bernoulli(spread_key), 0.05, 1.0)
        offset = jax.random.uniform(position_key, (2,), minval=-1) * jnp.array([0.8, jnp.pi])
        data = mjx.make_data(self.model).replace(
            qpos=self.hanging + spread * offset,
            qvel=spread * jax.random.normal(velocity_key, (2,)),
        )
        return State(data, observe(data), reward=jnp.zeros(()), done=jnp.zeros(()))

    def step(self, state: State, action: jax.Array) -> State:
        data = state.pipeline_state.replace(ctrl=action)
        data = jax.lax.fori_loop(0, self.substeps, lambda _, d: mjx.step(self.model, d), data)
        return state.replace(pipeline_state=data, obs=observe(data), reward=reward(data, action))


def report(steps: int, metrics: Mapping[str, float]) -> None:
    print(f"{steps:>9} steps: return {metrics['eval/episode_reward']:.0f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description="Train the cart-pole's policy with Brax.")
    parser.add_argument("out", type=pathlib.Path, help="gets one checkpoint for each evaluation")
    train.train(
        SwingUp(),
        num_timesteps=4_000_000,
        episode_length=EPISODE_STEPS,
        num_envs=256,
        unroll_length=25,
        batch_size=32,
        num_minibatches=8,
        num_updates_per_batch=4,
        learning_rate=1e-3,
        entropy_cost=1e-2,
        discounting=0.98,
        reward_scaling=0.1,
        max_grad_norm=1.0,
        normalize_observations=True,
        network_factory=functools.partial(
            networks.make_ppo_networks,
            policy_hidden_layer_sizes=(64, 64),
            value_hidden_layer_sizes=(64, 64),
        ),
        num_evals=11,
        num_eval_envs=32,
        deterministic_eval=True,
        progress_fn=report,
        save_checkpoint_path=str(parser.parse_args().out.resolve()),
        seed=0,
    )


if __name__ == "__main__":
    main()
