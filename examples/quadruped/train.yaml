# Learn to trot at a commanded velocity, from nothing. docs/train.md explains the keys.
#   motoric train examples/quadruped/train.yaml --out runs/quadruped
family: brax_ppo
task: robot.yaml
seed: 0
num_timesteps: 9_000_000
max_checkpoints_to_keep: 10  # the world model learns from the early ones too

network_factory:
  policy_hidden_layer_sizes: [128, 128, 64]
  value_hidden_layer_sizes: [256, 128, 64]
normalize_observations: true

num_envs: 512
unroll_length: 20
batch_size: 64
num_minibatches: 8
num_updates_per_batch: 4
discounting: 0.97
entropy_cost: 0.005
clipping_epsilon: 0.2
max_grad_norm: 1
learning_rate: 1e-3
learning_rate_schedule: adaptive_kl
desired_kl: 0.02
