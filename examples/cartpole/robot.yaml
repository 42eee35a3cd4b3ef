# Swing a pole up from hanging, and balance it. docs/robot-file.md explains the keys.
version: 1

scene: scene.xml
keyframe: hanging
camera: side
control_period: 0.02
physics_step: 0.01
episode_steps: 500

joints:
  names: [slider, hinge]

# The motor's control, from -1 to 1.
action:
  type: control
  joints: [slider]
  clip: 1

# The hinge's angle is 0 when the pole is upright. `--set noise_level=1` turns the noise on.
noise_level: 0
observation:
  - {term: joint_position, name: cart, joints: [slider], noise: 0.005}
  - {term: joint_position, name: cos_angle, joints: [hinge], apply: cos, noise: 0.01}
  - {term: joint_position, name: sin_angle, joints: [hinge], apply: sin, noise: 0.01}
  - {term: joint_velocity, noise: 0.05}

# (1 + cos angle) / 2, less a little for straying and for jerking: at most 1 a step.
reward:
  - {term: alive, weight: 0.5}
  - {term: joint_position, name: upright, joints: [hinge], apply: cos, weight: 0.5}
  - {term: joint_position, name: centred, joints: [slider], measure: square, weight: -0.05}
  - {term: action_rate, measure: square, weight: -0.01}

# At the last step the pole is within 11 degrees of upright, and nearly still.
success:
  - {term: joint_position, joints: [hinge], apply: cos, above: 0.98}
  - {term: joint_velocity, joints: [hinge], above: -1, below: 1}
