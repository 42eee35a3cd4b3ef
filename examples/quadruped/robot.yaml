# A quadruped that trots at a commanded velocity. docs/robot-file.md explains the keys.
version: 1

scene: scene.xml
keyframe: standing
camera: chase
control_period: 0.02
episode_steps: 1000

joints:
  names: [FL_roll, FL_pitch, FL_knee, FR_roll, FR_pitch, FR_knee,
          RL_roll, RL_pitch, RL_knee, RR_roll, RR_pitch, RR_knee]
  default: [0, 0.85, -1.6, 0, 0.85, -1.6,
            0, 0.85, -1.6, 0, 0.85, -1.6]
  kp: 50
  kd: 1.5
feet: [FL, FR, RL, RR]

# An action of ±1, all that a tanh gives, is enough for a trot.
action:
  type: position
  clip: 1
  scale: [0.3, 0.7, 0.7, 0.3, 0.7, 0.7,
          0.3, 0.7, 0.7, 0.3, 0.7, 0.7]

# The controller keeps to these, in `sim` and on a robot. The positions are the joints' ranges.
safety:
  position:
    - [-0.7, -0.8, -2.6, -0.7, -0.8, -2.6, -0.7, -0.8, -2.6, -0.7, -0.8, -2.6]
    - [0.7, 2.3, -0.5, 0.7, 2.3, -0.5, 0.7, 2.3, -0.5, 0.7, 2.3, -0.5]
  rate: 70
  velocity: 40
  tilt: 1.1
  damping: 3

# Forward and leftward in m/s, then yaw in rad/s. `--set 'command=[1,0,0]'` pins it.
command:
  low: [-1, -0.5, -1]
  high: [1, 0.5, 1]
  interval: [4, 8]
  standing: 0.1

# Diagonal feet swing together.
gait: {frequency: 2.5, phases: [0, 0.5, 0.5, 0]}

observation:
  - {term: base_linear_velocity, noise: 0.05}
  - {term: base_angular_velocity, noise: 0.1, scale: 0.5}
  - {term: projected_gravity, noise: 0.02}
  - {term: joint_from_default, noise: 0.01}
  - {term: joint_velocity, noise: 0.5, scale: 0.1}
  - {term: action, clip: 1}
  - {term: command}
  - {term: gait_phase, name: clock_cos, select: 0, apply: cos}
  - {term: gait_phase, name: clock_sin, select: 0, apply: sin}

critic_observation:
  - {term: velocity_error}
  - {term: base_position, select: 2, offset: 0.3, scale: 10}
  - {term: foot_contact}
  - {term: foot_height, scale: 10}

# Tilted by 60 degrees, or nearly on its belly.
fall:
  - {term: projected_gravity, select: 2, above: -0.5}
  - {term: base_position, select: 2, below: 0.16}

# At most 0.1 a step. The wide bell leads towards the command, and the narrow one pays for precision.
reward_floor: 0
reward:
  - {term: velocity_error, name: speed, select: [0, 1], measure: bell, width: 0.6, weight: 0.03}
  - {term: velocity_error, name: exact_speed, select: [0, 1], measure: bell, width: 0.2, weight: 0.015}
  - {term: velocity_error, name: yaw, select: 2, measure: bell, width: 0.5, weight: 0.02}

  - {term: gait_contact, when: moving, weight: 0.005}
  - {term: gait_height_error, height: 0.07, when: moving, measure: bell, width: 0.07, weight: 0.015}
  - {term: foot_contact, when: standing, weight: 0.005}
  - {term: joint_from_default, name: rest, when: standing, measure: bell, width: 0.6, weight: 0.015}

  - {term: projected_gravity, name: tilt, select: [0, 1], measure: square, weight: -0.1}
  - {term: base_position, name: height, select: 2, offset: 0.295, measure: square, weight: -1}
  - {term: base_linear_velocity, name: bounce, select: 2, measure: square, weight: -0.01}
  - {term: base_angular_velocity, name: wobble, select: [0, 1], measure: square, weight: -0.0005}
  - {term: joint_from_default, name: splay, joints: [FL_roll, FR_roll, RL_roll, RR_roll],
     measure: square, weight: -0.02}
  - {term: foot_slip, measure: square, weight: -0.002}
  - {term: joint_power, measure: abs, weight: -0.00001}
  - {term: action_rate, measure: square, weight: -0.0003}
  - {term: constant, name: fall, value: 1, when: fallen, weight: -1}

reset:
  joint_position: 0.1
  base_position: [0, [0, 0, 0.03]]
  base_tilt: 0.05
  base_linear_velocity: 0.3
  base_angular_velocity: 0.3

randomize:
  - {friction: [0.6, 1.1]}
  - {mass_scale: [0.9, 1.1]}
  - {bodies: trunk, payload: [-0.5, 1], com_shift: 0.015}
  - {kp_scale: [0.9, 1.1], kd_scale: [0.9, 1.1]}

push: {velocity: [0, 0.4], interval: [5, 10]}
