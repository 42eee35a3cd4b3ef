# The student, in a world with less friction than the sled's width suggests.
#   motoric train examples/sled/adapt.yaml --from runs/student --out runs/adapted
#   motoric sim runs/adapted --entry relay --episodes 256
family: distill
stage: adapt
task: sled
friction_scale: 0.7

# An epoch is 4 shoves, whose friction a tracker shows to within its noise, and then 100 steps.
num_epochs: 16
episodes_per_epoch: 4
tracker_noise: 0.001
gradient_steps: 100

adapt_learning_rate: 1e-3
lora_l2: 1e-4
num_evals: 2
