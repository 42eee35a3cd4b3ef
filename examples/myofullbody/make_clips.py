"""Make the example clips: standing, a squat and a wave.

    python make_clips.py MYOFULLBODY.xml FOLDER

It needs the packages mujoco and numpy. A motion gives the angles of some independent joints at
each moment. The coupled joints and the root follow from those.
"""

import argparse
from collections.abc import Callable
from pathlib import Path

import mujoco
import numpy as np
from numpy.typing import NDArray

Angles = dict[str, float]
Numbers = NDArray[np.float64]

FINGER_JOINTS = ("cmc_", "mp_", "ip_", "mcp", "md", "pm")
FEET = ("calcn_r", "toes_r", "calcn_l", "toes_l")


def both(**angles: float) -> Angles:
    return {name + side: angle for name, angle in angles.items() for side in ("_r", "_l")}


def stand(_seconds: float) -> Angles:
    """Leans forward a little, which brings the centre of mass over the middle of the feet."""
    return both(ankle_angle=0.06, hip_adduction=-0.05, shoulder_elv=0.2, elbow_flex=0.25)


def squat(seconds: float) -> Angles:
    """Down and up in 3 s, with the arms forward for balance."""
    depth = np.sin(np.pi * seconds / 3) ** 2
    legs = both(hip_flexion=1.3 * depth, knee_angle=1.25 * depth, ankle_angle=0.06 + 0.4 * depth)
    return stand(seconds) | legs | both(elv_angle=1.3 * depth, shoulder_elv=0.2 + 1.1 * depth)


def wave(seconds: float) -> Angles:
    """Raises the right arm in the first second, waves, and lowers it in the last."""
    raised = np.sin(np.pi / 2 * np.clip(min(seconds, 5 - seconds), 0, 1)) ** 2
    return stand(seconds) | {
        "shoulder_elv_r": 0.2 + 1.2 * raised,
        "shoulder_rot_r": -1.1 * raised,
        "elbow_flex_r": 0.25 + raised * (1.2 + 0.4 * np.sin(2 * np.pi * seconds)),
    }


def sole_height(model: mujoco.MjModel, data: mujoco.MjData) -> float:
    floor = model.geom("floor").id
    on_feet = np.isin(model.geom_bodyid, [model.body(name).id for name in FEET])
    geoms = np.flatnonzero(on_feet & (model.geom_contype | model.geom_conaffinity > 0))
    return float(min(mujoco.mj_geomDistance(model, data, floor, g, 10, None) for g in geoms))


def pose(model: mujoco.MjModel, data: mujoco.MjData, angles: Angles) -> Numbers:
    """With the feet flat on the floor, and the ankles over the origin."""
    data.qpos = model.qpos0
    for name, angle in angles.items():
        data.joint(name).qpos = angle
    # Each equality makes a joint a polynomial of another: y − y₀ = Σ aₖ (x − x₀)ᵏ.
    for follower, leader, a in zip(model.eq_obj1id, model.eq_obj2id, model.eq_data, strict=True):
        y, x = model.jnt_qposadr[[follower, leader]]
        change = data.qpos[x] - model.qpos0[x] if leader >= 0 else 0
        data.qpos[y] = model.qpos0[y] + np.polyval(a[4::-1], change)

    # The body faces −y, so a turn about x tips it forward.
    hip, knee = angles.get("hip_flexion_r", 0), angles.get("knee_angle_r", 0)
    pitch = hip - knee + angles["ankle_angle_r"]
    data.qpos[3:7] = np.cos(pitch / 2), np.sin(pitch / 2), 0, 0
    mujoco.mj_kinematics(model, data)
    ankles = (data.body("talus_r").xpos + data.body("talus_l").xpos) / 2
    data.qpos[:3] -= *ankles[:2], sole_height(model, data)
    return np.array(data.qpos)


def make_clip(
    model: mujoco.MjModel, motion: Callable[[float], Angles], seconds: int, frequency: int
) -> dict[str, NDArray[np.generic]]:
    data = mujoco.MjData(model)
    frames = seconds * frequency + 1
    qpos = np.array([pose(model, data, motion(i / frequency)) for i in range(-1, frames + 1)])
    steps = np.zeros((frames + 1, model.nv))
    for step, before, after in zip(steps, qpos, qpos[1:], strict=False):
        mujoco.mj_differentiatePos(model, step, 1 / frequency, before, after)
    return {
        "qpos": qpos[1:-1].astype(np.float32),
        "qvel": ((steps[:-1] + steps[1:]) / 2).astype(np.float32),
        "split_points": np.array([0, frames], np.int32),
        "frequency": np.array(float(frequency)),
        "joint_names": np.array([model.joint(j).name for j in range(model.njnt)]),
        "jnt_type": np.array(model.jnt_type, np.int32),
        "njnt": np.array(model.njnt),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scene", type=Path)
    parser.add_argument("folder", type=Path)
    arguments = parser.parse_args()

    spec = mujoco.MjSpec.from_file(str(arguments.scene.resolve()))
    for joint in [joint for joint in spec.joints if joint.name.startswith(FINGER_JOINTS)]:
        spec.delete(joint)
    spec.njmax, spec.nconmax, spec.memory = -1, -1, 16 << 20
    model = spec.compile()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    for motion, seconds, frequency in ((stand, 10, 100), (squat, 6, 25), (wave, 5, 25)):
        clip = make_clip(model, motion, seconds, frequency)
        np.savez_compressed(arguments.folder / motion.__name__, allow_pickle=False, **clip)


if __name__ == "__main__":
    main()
