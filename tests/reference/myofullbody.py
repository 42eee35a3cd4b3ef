"""MuscleMimic's environment in NumPy and SciPy, and motoric's own through `myo_probe`."""

import dataclasses
import functools
import json
import pathlib
import re
import subprocess
import tempfile
from collections.abc import Sequence
from typing import Any

import mujoco
import numpy as np
from numpy.typing import NDArray
from scipy.interpolate import CubicSpline
from scipy.spatial.transform import Rotation, Slerp

from reference.judges import CACHE

Numbers = NDArray[np.float64]

SCENE = CACHE / "musclemimic-models-1.0.5/musclemimic_models/model/body/myofullbody.xml"
LIMBS = (
    {"shoulder": "humerus", "elbow": "ulna", "hand": "lunate"},
    {"hip": "femur", "knee": "tibia", "ankle": "talus", "toes": "toes"},
)
SITE_BODIES = {"pelvis_mimic": "pelvis", "upper_body_mimic": "lumbar1", "head_mimic": "head"} | {
    f"{side}_{site}_mimic": f"{body}_{side[0]}"
    for limb in LIMBS
    for side in ("left", "right")
    for site, body in limb.items()
}
SITES = list(SITE_BODIES)


@dataclasses.dataclass
class Episode:
    config: dict[str, Any]
    """The `experiment` of a saved configuration."""
    actions: Numbers
    frame: int = 0
    purpose: str = "training"
    clip: int = 0


def replay(probe: pathlib.Path, episodes: Sequence[Episode]) -> list[dict[str, Numbers]]:
    """What motoric's environment does in each episode."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = pathlib.Path(scratch)
        configs = [episode.config for episode in episodes]
        jobs: list[dict[str, Any]] = []
        for i, episode in enumerate(episodes):
            config = folder / f"{configs.index(episode.config)}.json"
            config.write_text(json.dumps({"experiment": episode.config}))
            np.savez(folder / f"in_{i}", action=episode.actions.astype(np.float32))
            files = {"actions": f"{folder}/in_{i}.npz", "out": f"{folder}/out_{i}.npz"}
            jobs.append(vars(episode) | files | {"config": str(config)})
        (folder / "jobs.json").write_text(json.dumps(jobs))
        subprocess.run([probe, folder / "jobs.json"], check=True, timeout=600)
        return [dict(np.load(job["out"])) for job in jobs]


@functools.cache
def compile_body(corrected_muscle_paths: bool = False) -> mujoco.MjModel:
    spec = mujoco.MjSpec.from_file(str(SCENE))
    joints = r"(cmc|mp|ip|mcp\d|md\d|pm\d)_"
    muscles = r"(EDM|EIP|EPL|EPB|FPL|APL|OP|(FDS|FDP|EDC|RI|LU_RB|UI_UB)\d)(_tendon)?(_left)?$"
    doomed = [joint for joint in spec.joints if re.match(joints, joint.name)]
    doomed += [part for part in (*spec.actuators, *spec.tendons) if re.match(muscles, part.name)]
    for part in doomed:
        spec.delete(part)
    for muscle in spec.actuators:
        muscle.ctrlrange = -1, 1
    if corrected_muscle_paths:
        for side, suffix in (("r", ""), ("l", "_left")):
            spec.site(f"BIClong_ellipsoid_BIClong_2_sidesite{suffix}").pos[1] = 0.020
            spec.geom(f"GasLat_at_shank_{side}_wrap").size[0] = 0.052
    spec.njmax, spec.nconmax, spec.memory = -1, -1, 16 << 20
    return spec.compile()


def resample(qpos: Numbers, qvel: Numbers, frequency: float) -> tuple[Numbers, Numbers]:
    """To 100 Hz."""
    if frequency == 100:
        return qpos, qvel
    frames = np.arange(len(qpos))
    at = np.linspace(0, frames[-1], round(len(qpos) * 100 / frequency))
    if frequency % 100 == 0:
        at = frames[:: int(frequency // 100)].astype(float)
    new = CubicSpline(frames, qpos)(at)
    turns = Slerp(frames, Rotation.from_quat(qpos[:, 3:7], scalar_first=True))(at)
    new[:, 3:7] = turns.as_quat(scalar_first=True)
    new[:, :2] -= new[0, :2]
    if frequency < 100:
        return new, CubicSpline(frames, qvel)(at)
    rates = np.diff(new, axis=0) * 100
    spins = (turns[:-1].inv() * turns[1:]).as_rotvec() * 100
    rates = np.hstack([rates[:, :3], spins, rates[:, 7:]])
    return new, np.vstack([rates, rates[-1]])


class Pose:
    """A state, and its 17 sites. Each is at its body's origin, so the body stands in for it."""

    def __init__(self, model: mujoco.MjModel, data: mujoco.MjData) -> None:
        self.qpos, self.qvel = data.qpos.copy(), data.qvel.copy()
        self.root = Rotation.from_quat(self.qpos[3:7], scalar_first=True)
        bodies = [model.body(name).id for name in SITE_BODIES.values()]
        self.p, self.r = data.xpos[bodies], data.xmat[bodies].reshape(-1, 3, 3)
        velocities = np.zeros((len(bodies), 6))
        for row, body in zip(velocities, bodies, strict=True):
            mujoco.mj_objectVelocity(model, data, mujoco.mjtObj.mjOBJ_XBODY, body, row, 0)
        self.w, self.v = velocities[:, :3], velocities[:, 3:]

    def features(self, corrected: bool, sites: Sequence[int] = range(17)) -> list[Numbers]:
        """P, A, W and V of the other sites, as seen from the first."""
        p, r, w, v = (array[list(sites)] for array in (self.p, self.r, self.w, self.v))
        q = r[0].T @ r[1:]
        spin = (w[1:] - w[0]) @ r[0] if corrected else np.einsum("iab,ia->ib", q, w[1:]) - w[0]
        return [p[1:] - p[0], Rotation.from_matrix(q).as_rotvec(), spin, (v[0] - v[1:]) @ r[0].T]

    def own_velocity(self) -> Numbers:
        return np.hstack([self.root.inv().apply(self.qvel[:3]), self.qvel[3:6]])


class Environment:
    """One episode on a clip at 100 Hz. The configuration must give each key that is read here."""

    def __init__(self, episode: Episode, qpos: Numbers, qvel: Numbers) -> None:
        self.config, self.env = episode.config, episode.config["env_params"]
        self.is_training = episode.purpose == "training"
        self.corrected = self.config["revision"]["corrected_angular_velocity"]
        self.model = model = compile_body(self.config["revision"]["corrected_muscle_paths"])
        model.opt.timestep = 0.002
        solver = (4, 8, mujoco.mjtDisableBit.mjDSBL_EULERDAMP) if self.is_training else (100, 50, 0)
        model.opt.iterations, model.opt.ls_iterations, model.opt.disableflags = solver

        self.data = data = mujoco.MjData(model)
        self.clip = []
        for data.qpos, data.qvel in zip(qpos, qvel, strict=True):
            mujoco.mj_forward(model, data)
            self.clip.append(Pose(model, data))
        self.t = episode.frame
        self.offset = qpos[self.t, :3] * [1, 1, 0]
        mujoco.mj_resetData(model, data)
        data.qpos, data.qvel = qpos[self.t], qvel[self.t]
        data.qpos[:3] -= self.offset
        mujoco.mj_forward(model, data)
        self.pose = Pose(model, data)
        self.action = np.zeros(model.nu)
        self.past: list[Numbers] = []

    def observe(self) -> Numbers:
        """Call it once for each state."""
        data, goal = self.data, self.env["goal_params"]

        def shown(**blocks: Any) -> list[Numbers]:
            return [v for name, v in blocks.items() if self.env[f"enable_{name}_observations"]]

        muscles = shown(
            muscle_length=data.actuator_length,
            muscle_velocity=data.actuator_velocity,
            muscle_force=data.actuator_force,
            muscle_excitation=data.ctrl,
            muscle_activation=data.act,
        )
        touch = [data.sensor(name).data for name in ("r_foot", "r_toes", "l_foot", "l_toes")]
        senses = [*shown(joint_pos=data.qpos[2:], joint_vel=data.qvel), np.transpose(muscles)]
        senses += shown(touch_sensor=touch)

        p, a, w, v = self.pose.features(self.corrected)
        rest: list[Any] = [p] if goal["enable_mimic_site_rpos_observations"] else []
        rest += [a, np.hstack([w, v])]
        frames = self.t + goal["n_step_stride"] * np.arange(goal["n_step_lookahead"])
        ahead = [self.clip[min(frame, len(self.clip) - 1)] for frame in frames]
        p, a, w, v = np.stack([pose.features(self.corrected) for pose in ahead], axis=1)
        if goal["use_concise_lookahead"]:
            rest.append(p[0])
            for pose, positions in zip(ahead[1:], p[1:], strict=True):
                rest += [
                    (pose.qpos - ahead[0].qpos)[:3],
                    (pose.qvel - ahead[0].qvel)[:6],
                    positions,
                ]
        else:
            rest += [[pose.qpos[2:] for pose in ahead], [pose.qvel for pose in ahead]]
            rest += [p, a, np.concatenate([w, v], axis=2)]
        rest += [self.t / len(self.clip)] if goal["enable_motion_phase"] else []

        if not self.config["split_goal"]:
            senses, rest = senses + rest, []
        stacked = np.concatenate(senses, axis=None)
        self.past = [*(self.past or [0 * stacked] * self.config["len_obs_history"])[1:], stacked]
        return np.concatenate(self.past + rest, axis=None)

    def step(self, action: Numbers) -> dict[str, float]:
        adds = self.env["control_params"]["apply_mode"] == "incremental"
        self.data.ctrl = np.clip(adds * self.data.ctrl + np.clip(action, -1, 1), -1, 1)
        mujoco.mj_step(self.model, self.data, 5)
        self.t = min(self.t + 1, len(self.clip) - 1)
        before, self.pose = self.pose, Pose(self.model, self.data)
        results = self.score(action, before) | {"absorbing": self.has_fallen()}
        self.action = action
        return results | {"finished": self.t == len(self.clip) - 1}

    def score(self, action: Numbers, before: Pose) -> dict[str, float]:
        own, hat, data = self.pose, self.clip[self.t], self.data
        keys = self.env["reward_params"]
        if not self.is_training:
            keys = keys | {"qvel_w_sum": 0.2, "root_vel_w_sum": 0.2, "joint_acc_coeff": 0}
        sites = [SITES.index(name) for name in keys["sites_for_mimic"]]
        p, a, w, v = np.array(own.features(self.corrected, sites)) - hat.features(
            self.corrected, sites
        )
        d = own.qpos[:3] - hat.qpos[:3] + self.offset
        joints, speeds = (own.qpos - hat.qpos)[7:], own.qvel - hat.qvel
        squares = {
            "qpos": np.hstack([d, joints]) ** 2 + (own.root.inv() * hat.root).magnitude(),
            "qvel": speeds**2,
            "root_pos": d**2,
            "root_vel": (own.own_velocity() - hat.own_velocity()) ** 2,
            "rpos": p**2,
            "rquat": a**2,
            "rvel_rot": w**2,
            "rvel_lin": v**2,
        }
        costs = {
            "action_out_of_bounds": np.mean(np.maximum(np.abs(action) - 1, 0) ** 2),
            "action_rate": np.sum((action - self.action) ** 2),
            "activation_energy": np.mean(data.act**2),
            "joint_torque": np.sum(data.qfrc_actuator[6:] ** 2),
            "joint_acc": np.sum((own.qvel - before.qvel)[6:] ** 2) / 0.01,
        }
        total = -min(1, sum(keys[f"{name}_coeff"] * cost for name, cost in costs.items()))
        results = {"penalty_total": total}
        for name, x in squares.items():
            key = "rvel" if name.startswith("rvel") else name
            averages = keys["use_mean_exp_reward"] and not name.startswith("root")
            term = np.exp(-keys[f"{key}_w_exp"] * (x if averages else x.mean())).mean()
            results[f"reward_{name}"] = term
            total += keys[f"{key}_w_sum"] * term
        turn = own.root.as_euler("ZYX")[0] - hat.root.as_euler("ZYX")[0]
        errors = {"root_xyz": d, "joint_pos": joints, "joint_vel": speeds[6:], "rpos": p}
        results |= {f"err_{name}": np.sqrt(np.mean(x**2)) for name, x in errors.items()}
        results["err_root_yaw"] = abs(np.angle(np.exp(1j * turn)))
        results["err_site_abs"] = np.linalg.norm(own.p - hat.p + self.offset, axis=1)[sites].mean()
        return results | {"reward": max(0, total)}

    def has_fallen(self) -> bool:
        group = self.env if self.is_training else self.config.get("validation", self.env)
        rule = group["terminal_state_type"].removesuffix("TerminalStateHandler")
        if rule == "No":
            return False
        limits = group["terminal_state_params"]
        own, hat = self.pose, self.clip[self.t]
        gaps = own.p - hat.p + self.offset
        counted = [name not in limits.get("exclude_sites", []) for name in SITES]
        relative = rule != "MeanSiteDeviation"
        distances = np.linalg.norm(gaps - relative * gaps[0], axis=1)
        is_far = (
            np.mean(distances[relative:], where=counted[relative:])
            > limits["mean_site_deviation_threshold"]
        )
        is_turned = False
        if rule.endswith("WithRoot"):
            is_far |= np.linalg.norm(gaps[0]) > limits["root_deviation_threshold"]
            angle = (own.root.inv() * hat.root).magnitude()
            is_turned = angle > limits.get("root_orientation_threshold", np.inf)
        return bool(is_turned or (is_far and limits.get("enable_site_check", True)))
