# A world model of the quadruped, and a planner on it that runs in real time. The expert of
# train.yaml and its early checkpoints make the data. docs/world-model.md explains the keys.
#   motoric train examples/quadruped/world_model.yaml --from runs/quadruped --out runs/planner
family: world_model
seed: 0

collect:
  steps: 1_500_000
  episode_length: 250
  expert_share: 0.7
  min_noise: 0.05
  max_noise: 0.5
  min_burst: 1
  max_burst: 12
  min_pause: 4
  max_pause: 30

model:
  dataset: {history_length: 3, prediction_length: 4, augmentations: {add_noise: false}}
  latent_dim: 64
  dropout: {attention: 0}
  dynamics: {attention: {layers: 2, heads: 4, mlp_hidden_size_factor: 2}}
  policy: {attention: {layers: 1, heads: 4}}
  reward: {attention: {layers: 1, heads: 4, mlp_hidden_size_factor: 2}}
  value: {attention: {layers: 1, heads: 4, mlp_hidden_size_factor: 2}}

training:
  batch_size: 256
  max_steps: 12000
  learning_rate: 2e-3
  end_learning_rate: 5e-5
  warmup_steps: 300
  decay_steps: 12000
  max_grad_norm: 2
  training_data_ratio: 0.99

settings:
  num_samples: 32
  mixture_coef: 1
  iterations: 3
  num_elites: 12
  init_std: 0.2
  base_act_std: 0.1
  temperature: 50
  discount: 0.97
