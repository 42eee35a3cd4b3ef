# Learn to stand, on a laptop. docs/myofullbody.md explains the keys.
#   motoric train examples/myofullbody/small.yaml --out runs/stand
#   motoric sim runs/stand --video stand.gif
family: mlp_ppo
task: myofullbody
clips: clips/stand.npz
seed: 0
updates: 100
total_timesteps: 1_024_000  # over which the rate would fall to zero

# The physics takes nearly all the time, so each sample is used many times.
actor_hidden_layers: [256, 256]
critic_hidden_layers: [256, 256]
num_envs: 64
lr: 3e-4
anneal_lr: true
ppo_config:
  num_steps: 64
  num_minibatches: 4
  update_epochs: 5
  gamma: 0.98
  gae_lambda: 0.92
  init_std: 0.4

env_params:
  # 419 inputs: the joints, the soles and the sites, but no muscle.
  goal_params: {use_concise_lookahead: true, enable_motion_phase: false}
  reward_params:
    rpos_w_sum: 0.5
    root_pos_w_sum: 0.3
    root_pos_w_exp: 100
    root_vel_w_sum: 0.2
    qvel_w_sum: 0
    rquat_w_sum: 0.1
  # An episode ends as soon as it is lost.
  terminal_state_type: MeanRelativeSiteDeviationWithRootTerminalStateHandler
  terminal_state_params: {mean_site_deviation_threshold: 0.2, root_deviation_threshold: 0.2}

validation:
  num: 10
  num_envs: 1  # With one clip and mean actions, all episodes are alike.
  # The rule of MuscleMimic's published results.
  terminal_state_type: MeanRelativeSiteDeviationWithRootTerminalStateHandler
  terminal_state_params: {mean_site_deviation_threshold: 0.3, root_deviation_threshold: 0.5}
