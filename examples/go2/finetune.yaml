# Adapt a trained Go2 policy to the load and the weak leg of loaded.yaml. docs/go2.md says where to
# get the policy and the scene, and docs/train.md explains the keys.
#   motoric train examples/go2/finetune.yaml --from POLICY --scene SCENE.xml --out runs/loaded
family: brax_ppo
task: loaded.yaml
seed: 0
num_timesteps: 800_000

# The policy's own critic reads terms that this task lacks, so a new one is trained.
network_factory:
  value_hidden_layer_sizes: [256, 128]

num_envs: 256
unroll_length: 20
batch_size: 64
num_minibatches: 4
num_updates_per_batch: 4
discounting: 0.97
entropy_cost: 0.002
clipping_epsilon: 0.2
max_grad_norm: 1
learning_rate: 3e-4
num_evals: 5
