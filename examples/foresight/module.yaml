# The correction module for that policy, by Jetson-PI's stages.
#   motoric train examples/foresight/module.yaml --from runs/turntable --out runs/module
family: pi05
task: robot.yaml
seed: 1

# Half of the steps are lapses. From an expert's alone, the module would learn that any plan succeeds.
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

# The prefix stays frozen, so each frame's hidden states are computed once.
full_llm_trainable: false
prefix_sees_condition: false
# The modes that send no tokens use the same expert.
plain_share: 0.2

batch_size: 64
learning_rate: 1e-3
final_rate_share: 0.02
warmup_steps: 200
stages:
  reducer: {steps: 4000, learning_rate: 2e-3}
  mean: {steps: 24000, learning_rate: 2e-3}
  joint: {steps: 7000}
