# A control for module.yaml and refine.yaml: the expert learns from the same episodes, for as many
# steps, and to begin its chunks on arrival, but its tokens are zeros.
#   motoric train examples/foresight/control.yaml --from runs/turntable --out runs/control
family: pi05
task: robot.yaml
seed: 1

collect:
  {episodes: 6000, episode_length: 44, min_burst: 2, max_burst: 18, min_pause: 4, max_pause: 16, max_noise: 0.6}

module:
  action_embed_dim: 32
  gru_hidden_dim: 32
  proprio_embed_dim: 16
  time_embed_dim: 16
  num_reducer_heads: 4
  num_future_heads: 4
  calm_start: true

settings: {chunk_origin: arrival, max_delta_t: 24}

full_llm_trainable: false
prefix_sees_condition: false
plain_share: 0.2

batch_size: 64
learning_rate: 1e-3
final_rate_share: 0.02
warmup_steps: 200
stages:
  control: {steps: 16000, learning_rate: 2e-3}
