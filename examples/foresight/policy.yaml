# A π0.5 of a ten-thousandth the size, which imitates the robot file's expert from pictures and a
# prompt. docs/train-pi05.md explains the keys.
#   motoric train examples/foresight/policy.yaml --out runs/turntable
family: pi05
task: robot.yaml
seed: 0

# Short episodes, since the prompt matters only until the tool has reached its puck.
collect: {episodes: 8000, episode_length: 32, min_burst: 1, max_burst: 6, min_pause: 10, max_pause: 40}

model:
  action_dim: 2
  vision: {image_size: 48, patch_size: 12, width: 64, mlp_dim: 128, depth: 2, num_heads: 4}
  language: {width: 64, mlp_dim: 128}
  expert: {width: 64, mlp_dim: 128}
  depth: 3
  num_heads: 4
  num_kv_heads: 4
  head_dim: 16

settings: {action_horizon: 16, max_token_len: 8, discrete_state_input: false}

batch_size: 64
final_rate_share: 0.02
stages:
  policy: {steps: 20000, learning_rate: 7e-4}
