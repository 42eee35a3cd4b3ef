# The task of random_starts.yaml with the velocities hidden, so that the policy needs a memory.
# Random starts and pushes rule out a fixed sequence of actions.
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
critic_observation:
  - {term: joint_velocity}

# At most 1 a step. The cost of tilt steadies the pole, and that of spin keeps it from whirling.
reward:
  - {term: alive, weight: 0.5}
  - {term: joint_position, name: upright, joints: [hinge], apply: cos, weight: 0.5}
  - {term: joint_position, name: tilt, joints: [hinge], apply: sin, measure: abs, weight: -0.2}
  - {term: joint_position, name: centred, joints: [slider], measure: square, weight: -0.1}
  - {term: joint_velocity, name: spin, joints: [hinge], measure: square, weight: -0.003}
  - {term: action_rate, clip: 2, measure: square, weight: -0.01}

# At the last step the pole is within 11 degrees of upright, and nearly still.
success:
  - {term: joint_position, joints: [hinge], apply: cos, above: 0.98}
  - {term: joint_velocity, joints: [hinge], above: -1, below: 1}

# The pole starts at any angle. `--set reset=null` starts it hanging at rest.
reset:
  joint_position: [[-0.6, -3.14], [0.6, 3.14]]
  joint_velocity: [[-0.5, -2], [0.5, 2]]
push: {joint: hinge, velocity: [0.2, 0.6], interval: [1, 3]}
