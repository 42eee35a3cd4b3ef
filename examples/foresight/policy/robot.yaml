version: 1
scene: scene.xml
camera: side
control_period: 0.05
episode_steps: 60
schedule: corrected
delay: 6
joints:
  names: [x, y, turn, red_x, red_y, green_x, green_y, blue_x, blue_y]
  default: 0
action:
  type: increment
  joints: [x, y]
  scale: 0.04
  clip: 1
  limits: 0.34
  initial: measured
reset:
  joint_position: [[-0.3, -0.3, -2, -0.06, -0.06, -0.06, -0.06, -0.06, -0.06], [0.3, 0.3, 2, 0.06, 0.06, 0.06, 0.06, 0.06, 0.06]]
  joint_velocity: [[0, 0, 1.15, 0, 0, 0, 0, 0, 0], [0, 0, 1.25, 0, 0, 0, 0, 0, 0]]
prompt: [follow the red puck, follow the green puck, follow the blue puck]
observation:
  - {term: joint_position, joints: [x, y]}
  - {term: colour_camera, camera: overhead, size: [48, 48]}
expert:
  - {term: prompted_sensor, sensors: [red_velocity, green_velocity, blue_velocity], select: [0, 1], scale: 1.25}
  - {term: prompted_sensor, sensors: [to_red, to_green, to_blue], select: [0, 1], scale: 8.75}
reward:
  - {term: prompted_sensor, sensors: [to_red, to_green, to_blue], select: [0, 1], measure: bell, width: 0.045, weight: 1}
success:
  - {term: prompted_sensor, sensors: [to_red, to_green, to_blue], select: [0, 1], above: -0.032, below: 0.032}
