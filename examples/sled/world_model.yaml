# A world model that sees the sled through three colour cameras, starting from an ImageNet trunk.
# docs/world-model.md and docs/data.md explain the keys.
#   hf download timm/resnet18.a1_in1k model.safetensors --local-dir runs/resnet18
#   motoric train examples/sled/world_model.yaml --from runs/teacher --out runs/cameras
family: world_model
seed: 0
trunk: ../../runs/resnet18/model.safetensors

# The bursts are those of SimDist's arm.
collect:
  steps: 16_000
  max_noise: 0.5
  min_burst: 1
  max_burst: 5
  min_pause: 5
  max_pause: 10

model:
  dataset: {history_length: 5, prediction_length: 5}
  latent_dim: 64
  dynamics: {attention: {layers: 3, heads: 4}}
  policy: {attention: {layers: 4, heads: 8}}
  reward: {attention: {layers: 1, heads: 1}}
  value: {attention: {layers: 1, heads: 1}}

training:
  batch_size: 16
  max_steps: 400
  learning_rate: 5e-4
  warmup_steps: 20
  decay_steps: 400
  training_data_ratio: 0.98
  eval_windows: 128
