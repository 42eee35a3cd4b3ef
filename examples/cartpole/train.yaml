# Learn to swing the pole up, by MuscleMimic's PPO. docs/train.md explains the keys.
#   motoric train examples/cartpole/train.yaml --out runs/cartpole
family: mlp_ppo  # or residual_ppo, or recurrent_ppo; train_brax.yaml is for brax_ppo
task: random_starts.yaml
seed: 0
updates: 200

actor_hidden_layers: [64, 64]
critic_hidden_layers: [64, 64]
activation: tanh

num_envs: 256
lr: 3e-3
anneal_lr: true
ppo_config:
  num_steps: 32
  num_minibatches: 8
  update_epochs: 4
  gamma: 0.98
  init_std: 0.7
