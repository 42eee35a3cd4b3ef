# The Unitree Go2 under SimDist's world model and planner, which were trained in Isaac Lab.
# docs/go2.md says where to get the checkpoint and the scene, and docs/robot-file.md explains the keys.
version: 1

scene: scene.xml
keyframe: home
control_period: 0.02
physics_step: 0.004
episode_steps: 1000

joints:
  names: [FR_hip_joint, FR_thigh_joint, FR_calf_joint,
          FL_hip_joint, FL_thigh_joint, FL_calf_joint,
          RR_hip_joint, RR_thigh_joint, RR_calf_joint,
          RL_hip_joint, RL_thigh_joint, RL_calf_joint]
  default: [-0.1, 0.8, -1.5,
            0.1, 0.8, -1.5,
            -0.1, 1.0, -1.5,
            0.1, 1.0, -1.5]
  kp: 25
  kd: 0.5
  damping: 0

action:
  type: position
  scale: 0.25

# Forward and leftward in m/s, then yaw in rad/s. Training covered −0.5 to 1.5, ±0.5 and ±1.
command: [1, 0, 0]

gait: {frequency: 2, phases: [0]}

# The planner keeps its own history of observations and actions, so only the present is listed.
observation:
  - {term: base_linear_velocity}
  - {term: base_angular_velocity}
  - {term: projected_gravity}
  - {term: joint_from_default}
  - {term: joint_velocity}
  - {term: gait_phase, name: cos_phase, apply: cos}
  - {term: gait_phase, name: sin_phase, apply: sin}
  - term: height_map
    x: {from: -0.5, to: 1.5, count: 21}
    y: {from: -0.7, to: 0.7, count: 15}
    fastest: x
    offset: 0.3
    clip: 2
  - {term: command}

# On its side, or with its belly on the ground.
fall:
  - {term: projected_gravity, select: 2, above: -0.5}
  - {term: height_map, name: clearance, x: 0, y: 0, below: 0.1}

# For comparing runs, and at most 1 a step. The planner uses the reward that it learned, not this.
reward:
  - {term: velocity_error, name: track_speed, select: [0, 1], measure: bell, width: 0.5, weight: 0.75}
  - {term: velocity_error, name: track_yaw, select: 2, measure: bell, width: 0.5, weight: 0.25}
