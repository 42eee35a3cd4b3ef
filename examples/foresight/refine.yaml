# Lets the flow loss shape the whole module, which sharpens its predictions from old looks.
#   motoric train examples/foresight/refine.yaml --from runs/module --out runs/foresight
family: pi05
seed: 1

collect:
  {episodes: 6000, episode_length: 44, min_burst: 2, max_burst: 18, min_pause: 4, max_pause: 16, max_noise: 0.6}

settings: {kappa_delta: 0.15}

full_llm_trainable: false
prefix_sees_condition: false
plain_share: 0.2
condition_weight: 0.02

batch_size: 64
final_rate_share: 0.02
warmup_steps: 200
stages:
  consistency: {steps: 5000, learning_rate: 5e-4}
