# The nested keys of release 1.0. It is no sensible task.
version: 1
scene: ../../examples/quadruped/scene.xml
keyframe: standing
control_period: 0.02
episode_steps: 5
joints: {names: [FL_knee, FR_knee], default: -1.6, kp: 50, kd: 1.5, damping: 0.1}
feet: [FL, FR]
action: {type: increment, joints: [FL_knee], scale: 0.1, clip: 1, limits: [-2, -1], between: interpolate, initial: measured}
safety:
  position: [-2.6, -0.5]
  margin: 0.1
  rate: 70
  velocity: 40
  tilt: 1.1
  stale: 0.1
  missed: 0.1
  dry: 5
  ramp: 2
  damping: 3
  unfamiliar: {beyond: 5, time: 0.2, then: stop}
command: {low: [-1, 0, 0], high: [1, 0, 0], interval: [4, 8], standing: 0.1}
gait: {frequency: 2.5, phases: [0, 0.5], swing: 0.4, standing: {below: 0.01, phase: 0.5}}
observation:
  - {term: joint_position, name: knee, joints: [FL_knee], noise: 0.01, offset: 1, apply: sin, scale: 2, clip: 1}
  - {term: action, lag: 1, history: {length: 2, order: newest_first, fill: zeros}}
  - {term: height_map, x: {from: 0, to: 1, count: 2}, y: {from: 0, to: 1, count: 2}, fastest: x, select: [0, 3]}
observation_history: {length: 2, order: oldest_first, fill: first}
critic_observation:
  - {term: mass, bodies: trunk}
  - {term: friction, geoms: FL}
  - {term: foot_contact, apply: any}
fall:
  - {term: base_position, select: 2, below: 0.1, above: 1}
reward_floor: 0
reward:
  - {term: gait_height_error, height: 0.07, when: moving, measure: bell, width: 0.07, weight: 1}
  - {term: foot_landing, beyond: 0.1, when: standing, measure: sum, weight: 1}
  - {term: foot_clearance, height: 0.1, when: always, measure: abs, weight: -1}
  - {term: joint_beyond_limits, within: 0.9, measure: square, weight: -1}
  - {term: constant, value: 1, when: fallen, weight: -1}
delay: [0, 1]
push: {velocity: [0, 0.4], interval: [5, 10]}
reset: {joint_position: 0.1, joint_velocity: 0.1, base_position: 0.01, base_tilt: 0.05, base_yaw: 1,
  base_linear_velocity: 0.3, base_angular_velocity: 0.3}
changes:
  - {name: load, bodies: trunk, payload: 1, com_shift: 0.01, mass_scale: 1.1}
randomize:
  - {friction: [0.6, 1.1]}
  - {joints: FL_knee, kp_scale: [0.9, 1.1], kd_scale: [0.9, 1.1], strength: [0.9, 1]}
