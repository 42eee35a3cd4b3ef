# The Go2 of robot.yaml with a load on its back and a weak leg, and all that fine-tuning needs.
# `--set changes=null` gives the sound robot, under the same commands.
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
feet: [FL, FR, RL, RR]

action:
  type: position
  scale: 0.5

changes:
  - {name: load, bodies: base, payload: 4}
  - {name: weak_leg, joints: [FL_hip_joint, FL_thigh_joint, FL_calf_joint], strength: 0.6}

# Forward and leftward in m/s, then yaw in rad/s.
command:
  low: [-1, -0.5, -1]
  high: [1, 0.5, 1]
  interval: [4, 8]
  standing: 0.1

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

critic_observation:
  - {term: velocity_error}
  - {term: base_position, select: 2}
  - {term: foot_contact}
  - {term: foot_height}
  - {term: foot_air_time}

# Tilted by 60 degrees, or on its belly: only the feet collide in this scene.
fall:
  - {term: projected_gravity, select: 2, above: -0.5}
  - {term: base_position, select: 2, below: 0.1}

# After those of MuJoCo Playground's joystick task, with their weights times the control period.
reward_floor: 0
reward:
  - {term: velocity_error, name: track_speed, select: [0, 1], measure: bell, width: 0.5, weight: 0.03}
  - {term: velocity_error, name: exact_speed, select: [0, 1], measure: bell, width: 0.2, weight: 0.02}
  - {term: velocity_error, name: track_yaw, select: 2, measure: bell, width: 0.5, weight: 0.01}
  - {term: joint_from_default, name: pose, measure: bell, width: 1.5, weight: 0.01}
  - {term: joint_from_default, name: stand_still, when: standing, measure: abs, weight: -0.005}
  - {term: projected_gravity, name: tilt, select: [0, 1], measure: square, weight: -0.1}
  - {term: base_linear_velocity, name: bounce, select: 2, measure: square, weight: -0.01}
  - {term: base_angular_velocity, name: wobble, select: [0, 1], measure: square, weight: -0.001}
  - {term: joint_beyond_limits, within: 0.95, measure: abs, weight: -0.02}
  - {term: joint_power, measure: abs, weight: -0.00002}
  - {term: action_rate, measure: square, weight: -0.0002}
  - {term: foot_landing, beyond: 0.1, when: moving, weight: 0.002}
  - {term: foot_clearance, height: 0.08, measure: abs, weight: -0.04}
  - {term: foot_slip, measure: square, weight: -0.002}
  - {term: constant, name: fall, value: 1, when: fallen, weight: -1}

reset:
  joint_position: 0.05
  base_yaw: 3.14
  base_linear_velocity: 0.3
  base_angular_velocity: 0.3
