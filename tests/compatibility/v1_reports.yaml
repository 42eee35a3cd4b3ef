# What release 1.0 prints with --json, by command. They run in this order, in one folder.
# In a key, / leads into an object, or into a list's first item.
inspect examples/cartpole/policy --sha256: [path, family, evidence, strings, empty, prng_keys, unreadable, leaves,
  entries/act/inputs/obs/shape, entries/act/inputs/obs/dtype, entries/act/inputs/obs/role,
  entries/act/outputs/action/shape, settings/activation/value, settings/activation/source]
run examples/cartpole/policy --input in.npz --output out.npz: [family, entry, outputs/action]
bench examples/cartpole/policy --seconds 0.05 --rate 100: [p50_us, p99_us, p999_us, max_us, first_us, steps,
  late_steps, response/p50_us, response/p999_us, response/max_us, core_share, family, entry, instruction_set, threads]
accuracy examples/cartpole/policy --input in.npz --set precision=float16: [calls, outputs/action/max_error,
  outputs/action/rms_error, outputs/action/rms]
sim examples/quadruped/policy --steps 5 --record a.npz --log a.mcap: [mean_return, returns, falls, episodes, steps,
  mean_base_velocity, tracking_error, yaw_tracking_error, p50_us, p99_us, max_us, real_time_factor, record, log]
sim examples/quadruped/policy --steps 5 --set precision=int8: [float32/mean_return]
sim examples/quadruped/policy --steps 50 --set safety.velocity=0.1: [faults/fault, faults/culprit, faults/episodes]
sim examples/foresight/policy --steps 5 --set schedule=naive: [success_rate, schedule/delay, schedule/stops]
replay a.mcap examples/quadruped/policy: [compared, differing, max_abs, first_difference, lost, unchecked, finished]
convert examples/cartpole/policy narrow --cast bfloat16: [path, leaves, bytes, side_files]
seal narrow: [changes]
verify narrow: [ok, proof, path, digest, arrays, bytes, damage, non_finite, other_items]
diff narrow narrow: [equal, a, b, equal_leaves, unmatched_empty_nodes, differences]
export examples/cartpole/policy a.onnx: [family, entry, defaulted, external_data]
train examples/quadruped/train.yaml --set task=tests/compatibility/v1_robot.yaml --set updates=1 --out run: [family,
  finished, update, updates, steps, seconds, steps_per_second, checkpoint, evaluation]
