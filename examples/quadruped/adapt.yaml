# Fits the dynamics of a world model to logged episodes. docs/world-model.md explains the keys.
#   motoric train examples/quadruped/adapt.yaml --from runs/planner --set data=logs --out runs/adapted
family: world_model
finetune: true

model:
  dropout: {attention: 0}

training:
  batch_size: 128
  max_steps: 3000
  learning_rate: 1e-3
  end_learning_rate: 2e-5
  warmup_steps: 100
  decay_steps: 3000
  max_grad_norm: 2
