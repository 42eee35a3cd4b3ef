# The student, which sees the sled through the depth camera.
#   motoric train examples/sled/student.yaml --from runs/teacher --out runs/student
family: distill
stage: student
task: sled
num_epochs: 400

# An epoch adds 16 x 8 rows to the buffer, and then takes 50 steps.
num_envs: 16
num_steps: 8
min_buffer_size: 2048
action_limit: 1  # the task clips its actions there
action_noise: 0.03
gradient_steps: 50
batch_size: 16

learning_rate: 1e-3
anneal_lr: true
warmup_steps: 100
max_grad_norm: 1

# A shove must be precise, so the loss dwells on what `act` and `relay` will use: the one step from
# zero noise, and the estimates of mass and friction.
act_loss_weight: 30
aux_loss_weight: 3

num_evals: 2
