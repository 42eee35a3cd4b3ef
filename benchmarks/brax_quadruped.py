"""Brax's PPO with MJX on examples/quadruped, for the Python that has Brax.

For each line of standard input it makes one update, and prints the steps a second and the shapes of
its kernels. The task has the robot file's scene, actions, observation and falls, and a like reward.
It is spared the randomised models and the pushes, and restarts from a stored state.
"""

import argparse
import functools
import json
import pathlib
import sys
from collections.abc import Mapping
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import mujoco
import numpy as np
import yaml
from brax import math
from brax.envs.base import Env, State
from brax.training.agents.ppo import networks, train
from mujoco import mjx

EXAMPLE = pathlib.Path(__file__).resolve().parents[1] / "examples/quadruped"


class Physics(NamedTuple):
    """All that a step needs of the last. Brax's wrappers would copy the whole of an mjx.Data."""

    qpos: jax.Array
    qvel: jax.Array
    qacc_warmstart: jax.Array
    feet: jax.Array  # the centres, [4, 3]


def bell(x: jax.Array, width: float) -> jax.Array:
    return jnp.exp(-jnp.sum(jnp.square(x)) / width**2)


class Quadruped(Env):  # type: ignore[misc]
    action_size = 12
    observation_size = None  # Brax's trainer takes it from an observation.
    backend = "mjx"

    def __init__(self, block: int) -> None:
        """The physics takes `block` environments at a time, so that their arrays stay in cache."""
        self.task = yaml.safe_load((EXAMPLE / "robot.yaml").read_text())
        self.scene = mujoco.MjModel.from_xml_path(str(EXAMPLE / self.task["scene"]))
        self.model = mjx.put_model(self.scene)
        self.standing = self.scene.key(self.task["keyframe"]).qpos
        self.feet = np.array([self.scene.geom(name).id for name in self.task["feet"]])
        self.period = self.task["control_period"]
        self.substeps = round(self.period / self.scene.opt.timestep)

        self.simulate = jax.custom_batching.custom_vmap(self._simulate)

        @self.simulate.def_vmap
        def in_blocks(size: int, _: Any, *arguments: Any) -> tuple[Physics, Physics]:
            after = jax.lax.map(
                lambda each: self._simulate(*each), arguments, batch_size=min(block, size)
            )
            return after, jax.tree.map(lambda _: True, after)

    def control(self, action: Any) -> Any:
        return self.standing[7:] + np.array(self.task["action"]["scale"]) * action.clip(-1, 1)

    def _simulate(self, physics: Physics, control: jax.Array) -> Physics:
        def substep(_: int, now: Physics) -> Physics:
            data = mjx.make_data(self.model).replace(
                qpos=now.qpos, qvel=now.qvel, qacc_warmstart=now.qacc_warmstart, ctrl=control
            )
            data = mjx.step(self.model, data)
            return Physics(data.qpos, data.qvel, data.qacc_warmstart, data.geom_xpos[self.feet])

        after: Physics = jax.lax.fori_loop(0, self.substeps, substep, physics)
        return after

    def at_rest(self) -> Physics:
        still = jnp.zeros(self.scene.nv)
        return Physics(jnp.asarray(self.standing), still, still, jnp.zeros((4, 3)))

    def reset(self, rng: jax.Array) -> State:
        rng, pose_key, command_key = jax.random.split(rng, 3)
        physics = self.at_rest()
        offsets = self.task["reset"]["joint_position"] * jax.random.uniform(
            pose_key, (12,), minval=-1
        )
        low, high = (jnp.array(self.task["command"][end], float) for end in ("low", "high"))
        command = jax.random.uniform(command_key, (3,), minval=low, maxval=high)
        info = {"rng": rng, "command": command, "action": jnp.zeros(12), "cycles": jnp.zeros(())}
        physics = physics._replace(qpos=physics.qpos.at[7:].add(offsets))
        state = self._judge(State(physics, {}, None, None, info=info), physics, info["action"])
        return state.replace(reward=jnp.zeros(()), done=jnp.zeros(()))

    def step(self, state: State, action: jax.Array) -> State:
        return self._judge(state, self.simulate(state.pipeline_state, self.control(action)), action)

    def _judge(self, state: State, physics: Physics, action: jax.Array) -> State:
        qpos, qvel, _, feet = physics
        rng, noise_key = jax.random.split(state.info["rng"])
        command, gait = state.info["command"], self.task["gait"]
        cycles = (state.info["cycles"] + gait["frequency"] * self.period) % 1
        phases = 2 * jnp.pi * (cycles + jnp.array(gait["phases"]))
        velocity = math.inv_rotate(qvel[:3], qpos[3:7])
        gravity = math.inv_rotate(jnp.array([0.0, 0, -1]), qpos[3:7])
        joints = qpos[7:] - self.standing[7:]
        error = jnp.append(velocity[:2], qvel[5]) - command
        heights = feet[:, 2] - self.scene.geom_size[self.feet, 0]
        touches = heights < 0
        fallen = (gravity[2] > -0.5) | (qpos[2] < 0.16)

        sensed = jnp.concatenate([velocity, 0.5 * qvel[3:6], gravity, joints, 0.1 * qvel[6:]])
        sensed += 0.03 * jax.random.uniform(noise_key, sensed.shape, minval=-1)
        seen = jnp.concatenate([sensed, action, command, jnp.cos(phases[:1]), jnp.sin(phases[:1])])
        hidden = [error, 10 * (qpos[2:3] - 0.3), touches, 10 * heights]
        reward = (
            0.03 * bell(error[:2], 0.6)
            + 0.015 * bell(error[:2], 0.2)
            + 0.02 * bell(error[2], 0.5)
            + 0.005 * jnp.sum(touches == (jnp.sin(phases) <= 0))
            + 0.015 * bell(heights - 0.07 * jnp.maximum(jnp.sin(phases), 0), 0.07)
            - 0.1 * jnp.sum(gravity[:2] ** 2)
            - (qpos[2] - 0.295) ** 2
            - 0.01 * velocity[2] ** 2
            - 0.0005 * jnp.sum(qvel[3:5] ** 2)
            - 0.02 * jnp.sum(joints[::3] ** 2)
            - 0.0003 * jnp.sum((action - state.info["action"]) ** 2)
        )
        return state.replace(
            pipeline_state=physics,
            obs={"state": seen, "privileged_state": jnp.concatenate([seen, *hidden])},
            reward=jnp.maximum(reward, 0) - fallen,
            done=fallen.astype(float),
            info=state.info | {"rng": rng, "action": action, "cycles": cycles},
        )


def require_mujocos_physics(env: Quadruped) -> None:
    """The robot drops onto its feet and moves its legs, in MJX and in MuJoCo's C library."""
    data = mujoco.MjData(env.scene)
    data.qpos = env.standing
    physics, simulate = env.at_rest(), jax.jit(env.simulate)
    for action in np.random.default_rng(0).uniform(-0.3, 0.3, (10, env.action_size)):
        data.ctrl = env.control(action)
        mujoco.mj_step(env.scene, data, env.substeps)
        physics = simulate(physics, data.ctrl)
    np.testing.assert_allclose(physics.qpos, data.qpos, atol=0.01)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--devices", type=int, required=True, help="XLA's, which share the work")
    parser.add_argument("--block", type=int, default=64, help="environments simulated at a time")
    parser.add_argument("--cache", required=True, help="keeps what XLA compiles")
    args = parser.parse_args()
    jax.config.update("jax_platforms", "cpu")
    jax.config.update("jax_num_cpu_devices", args.devices)
    jax.config.update("jax_compilation_cache_dir", args.cache)

    env = Quadruped(args.block)
    require_mujocos_physics(env)
    recipe = yaml.safe_load((EXAMPLE / "train.yaml").read_text())
    layers = recipe.pop("network_factory")
    for key in ("family", "task", "num_timesteps", "num_evals", "num_eval_envs"):
        recipe.pop(key, None)
    recipe["learning_rate"] = float(recipe["learning_rate"])  # PyYAML takes 1e-3 for a word.
    recipe["learning_rate_schedule"] = recipe.get("learning_rate_schedule", "none").upper()
    steps = recipe["batch_size"] * recipe["num_minibatches"] * recipe["unroll_length"]
    kernels: list[tuple[int, ...]] = []

    def note_kernels(_: int, __: Any, params: Any) -> None:
        kernels[:] = [leaf.shape for leaf in jax.tree.leaves(params) if leaf.ndim == 2]

    def answer(_: int, metrics: Mapping[str, Any]) -> None:
        if not np.isfinite(metrics["training/total_loss"]):
            raise SystemExit("Brax's loss is not finite")
        report = {"steps_per_second": metrics["training/sps"], "steps": steps, "kernels": kernels}
        print(json.dumps(report), flush=True)
        if not sys.stdin.readline():
            raise SystemExit

    sys.stdin.readline()
    updates = 100_000  # more than are ever asked for
    train.train(
        env,
        num_timesteps=updates * steps,
        num_evals=updates + 1,
        run_evals=False,
        episode_length=env.task["episode_steps"],
        network_factory=functools.partial(
            networks.make_ppo_networks, value_obs_key="privileged_state", **layers
        ),
        policy_params_fn=note_kernels,
        progress_fn=answer,
        **recipe,
    )


if __name__ == "__main__":
    main()
