# The Unitree Go2 under a joystick policy trained in MuJoCo Playground.
# docs/go2.md says where to get the policies and the scene, and docs/robot-file.md explains the keys.
version: 1

scene: scene.xml
keyframe: home
base: imu
control_period: 0.02
physics_step: 0.004
episode_steps: 1000

joints:
  names: [FL_hip_joint, FL_thigh_joint, FL_calf_joint,
          FR_hip_joint, FR_thigh_joint, FR_calf_joint,
          RL_hip_joint, RL_thigh_joint, RL_calf_joint,
          RR_hip_joint, RR_thigh_joint, RR_calf_joint]
  default: [0.1, 0.9, -1.8,
            -0.1, 0.9, -1.8,
            0.1, 0.9, -1.8,
            -0.1, 0.9, -1.8]
  kp: 35
  kd: 0.5
  damping: 0.5

action:
  type: position
  scale: 0.5

# The positions are the joints' ranges. docs/robot.md explains these.
safety:
  position:
    - [-1.0472, -1.5708, -2.7227, -1.0472, -1.5708, -2.7227, -1.0472, -0.5236, -2.7227, -1.0472, -0.5236, -2.7227]
    - [1.0472, 3.4907, -0.8378, 1.0472, 3.4907, -0.8378, 1.0472, 4.5379, -0.8378, 1.0472, 4.5379, -0.8378]
  tilt: 1.6
  damping: 3

# Forward and leftward in m/s, then yaw in rad/s. Training covered ±1.5, ±0.8 and ±1.2.
command: [1, 0, 0]

# The noise is that of training. `--set noise_level=1` turns it on.
noise_level: 0
observation:
  - {term: base_linear_velocity, noise: 0.1}
  - {term: base_angular_velocity, noise: 0.2}
  - {term: projected_gravity, noise: 0.05}
  - {term: joint_from_default, noise: 0.03}
  - {term: joint_velocity, noise: 1.5}
  - {term: action, lag: 1}  # Playground observes before it stores the latest action
  - {term: command}

# Upside down.
fall:
  - {term: projected_gravity, select: 2, above: 0}

# Three of the terms that it was trained on, with their weights times the control period.
reward:
  - {term: velocity_error, name: track_speed, select: [0, 1], measure: bell, width: 0.5, weight: 0.03}
  - {term: velocity_error, name: track_yaw, select: 2, measure: bell, width: 0.5, weight: 0.01}
  - {term: action_rate, measure: square, weight: -0.0002}
