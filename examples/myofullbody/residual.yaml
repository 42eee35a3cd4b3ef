# The full-size residual_ppo, by AdamW, with MuscleMimic's budget, which needs a cluster.
#   motoric train examples/myofullbody/residual.yaml --out runs/residual --set clips=MY_CLIPS
family: residual_ppo
task: myofullbody
clips: clips
checkpoint_interval: 20

actor_hidden_layers: [1024, 1024, 1024, 1024, 1024]
critic_hidden_layers: [1024, 1024, 1024, 1024, 1024]

optimizer_type: adamw
lr: 4e-5
anneal_lr: false

num_envs: 8192
total_timesteps: 2_048_000_000
max_grad_norm: 1.0
ppo_config:
  num_steps: 20
  num_minibatches: 128
  update_epochs: 1
  init_std: 3.0

env_params:
  env_name: MjxMyoFullBody
  # One of the ways to come to this layout's 1446 inputs. Its own configuration is not published.
  enable_muscle_excitation_observations: true
  enable_muscle_activation_observations: true
  goal_params: {n_step_lookahead: 1, use_concise_lookahead: false, enable_motion_phase: false}
  reward_params:
    qpos_w_sum: 0.1
    qvel_w_sum: 0.1
    root_pos_w_sum: 0.1
    root_vel_w_sum: 0.1
    rpos_w_sum: 0.6
    rquat_w_sum: 0.01
    rvel_w_sum: 0.1
  terminal_state_type: MeanRelativeSiteDeviationWithRootTerminalStateHandler
  terminal_state_params:
    mean_site_deviation_threshold: 1.0
    root_deviation_threshold: 1.0
    root_orientation_threshold: 1.0

validation:
  terminal_state_type: MeanRelativeSiteDeviationTerminalStateHandler
  terminal_state_params: {mean_site_deviation_threshold: 0.5}
