# The teacher, which is told the sled's mass and friction.
#   motoric train examples/sled/teacher.yaml --out runs/teacher
family: distill
stage: teacher
task: sled
num_epochs: 500

# It meets less friction than the sled ever shows, so that `relay` has room to adapt.
friction_scale: [0.6, 1.1]

# An epoch is one whole episode in each environment.
num_envs: 128
num_steps: 16
stagger_episodes: false
update_epochs: 4
num_minibatches: 4
normalize_advantages: true
entropy_weight: 0

teacher_learning_rate: 4e-4
anneal_lr: true
max_grad_norm: 1

# A learned deviation barely falls, and a shove must be precise.
init_std: 0.15
final_std: 0.025
mean_init_scale: 0.01
value_init_scale: 0.1
