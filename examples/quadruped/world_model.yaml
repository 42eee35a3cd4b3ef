# A world model of the quadruped, and a planner on it that runs in real time. The expert of
# train.yaml and its early checkpoints make the data. docs/world-model.md explains the keys.
#   motoric train examples/quadruped/world_model.yaml --from runs/quadruped --out runs/planner
family: world_model
seed: 0

collect:
  # The model has its own history of actions. A fall already costs all of the value, and a spike in
  # the reward would swamp that head's loss.
  set: [observation.action=null, reward.fall.weight=0]
  steps: 1_500_000
  episode_length: 250
  expert_share: 0.7
  min_noise: 0.05
  max_noise: 0.6
  min_burst: 1
  max_burst: 12
  min_pause: 4
  max_pause: 30

model:
  dataset: {history_length: 3, prediction_length: 6, augmentations: {add_noise: false}}
  latent_dim: 64
  dropout: {attention: 0}
  dynamics: {attention: {layers: 2, heads: 4, mlp_hidden_size_factor: 2}}
  policy: {attention: {layers: 1, heads: 4}}
  reward: {attention: {layers: 1, heads: 4, mlp_hidden_size_factor: 2}}
  value: {attention: {layers: 1, heads: 4, mlp_hidden_size_factor: 2}}

# This keeps a fallen robot's latent small, which would otherwise swamp the loss of adaptation.
loss: {weights: {latent_dynamics: 4}}

training:
  batch_size: 128
  max_steps: 24000
  learning_rate: 2e-3
  end_learning_rate: 5e-5
  warmup_steps: 300
  decay_steps: 24000
  max_grad_norm: 2
  training_data_ratio: 0.99

settings:
  num_samples: 32
  mixture_coef: 1
  iterations: 4
  num_elites: 12
  warm_start: shifted
  init_std: 0.1
  base_act_std: 0.1
  temperature: 50
  discount: 0.97
