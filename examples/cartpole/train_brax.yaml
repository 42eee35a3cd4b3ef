# Learn to swing the pole up, by Brax's PPO. docs/train.md explains the keys.
#   motoric train examples/cartpole/train_brax.yaml --out runs/cartpole
family: brax_ppo
task: random_starts.yaml
seed: 0
updates: 200

network_factory:
  policy_hidden_layer_sizes: [64, 64]
  value_hidden_layer_sizes: [64, 64]
normalize_observations: true

num_envs: 256
unroll_length: 32
batch_size: 32
num_minibatches: 8
num_updates_per_batch: 4
learning_rate: 3e-3
discounting: 0.98
entropy_cost: 5e-3
clipping_epsilon: 0.2
max_grad_norm: 1
