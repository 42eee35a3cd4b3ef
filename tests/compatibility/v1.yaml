# The names of release 1.0.
commands:
  inspect: [--expect, --json, --set, --sha256, --threads]
  run: [--entry, --expect, --input, --json, --output, --set, --threads]
  bench: [--cold, --core, --entry, --expect, --input, --json, --lock-memory, --priority, --rate, --seconds,
    --set, --threads]
  accuracy: [--against, --entry, --expect, --input, --json, --set, --threads]
  sim: [--entry, --episodes, --expect, --json, --log, --record, --sample, --scene, --seed, --set, --steps,
    --task, --threads, --video, --view]
  train: [--expect, --from, --json, --out, --scene, --set, --threads]
  serve: [--allow-origin, --api-key-file, --entry, --expect, --host, --idle-timeout, --json, --max-batch,
    --max-connections, --max-message, --max-queue, --port, --sample, --seed, --set, --threads, --transfer-timeout]
  replay: [--entry, --expect, --json, --set, --threads, --tolerance]
  verify: [--allow-non-finite, --expect, --json]
  diff: [--json]
  convert: [--cast, --drop, --force, --inference, --json, --keep, --select, --set, --step]
  export: [--entry, --expect, --external-data, --input, --json, --set, --threads]
  seal: [--json]
policies:
  examples/cartpole/policy:
    family: brax_ppo
    settings: [activation, normalize_observations, policy_obs_key, noise_std_type, mean_clip_scale, value_obs_key,
      precision, instruction_set]
    entries:
      act: [obs, noise, action]
      value: [obs, value]
  tests/fixtures/run_v1/musclemimic:
    family: recurrent_ppo
    settings: [activation, layernorm_eps, rnn_input_activation, rnn_skip, actor_obs_ind, critic_obs_ind,
      precision, instruction_set]
    entries:
      act: [obs, hidden, reset, noise, action, next_hidden]
      unroll: [obs, hidden, reset, noise, action, next_hidden]
      value: [obs, value]
  tests/fixtures/learners_v1/student:
    family: distill
    settings: [steps, chunk_size, image_size, precision, instruction_set]
    entries:
      act: [proprio, depth, noise, actions]
      act_guided: [proprio, depth, noise, target, target_weights, actions]
      denoise: [proprio, depth, actions, time, velocity, physics, auxiliary]
      relay: [proprio, depth, mean, physics]
      teacher: [proprio, privileged, mean, log_std, value]
  tests/fixtures/learners_v1/world_model:
    family: world_model
    settings: [dynamics_mask, policy_mask, reward_mask, value_mask, num_samples, mixture_coef, iterations,
      num_elites, init_std, min_std, base_act_std, temperature, momentum, discount, delay, warm_start,
      precision, instruction_set]
    entries:
      act: [obs, proprio_history, action_history, last_plan, started, policy_noise, sample_noise, action,
        next_proprio_history, next_action_history, next_last_plan, next_started]
      plan: [proprio_obs_hist, acts_hist, prev_mean, policy_noise, sample_noise, actions, std, policy_actions]
      predict: [proprio_obs_hist, acts_hist, fut_acts, actions, latents, rewards, values]
      encode: [proprio_obs_hist, acts_hist, latent, context]
  examples/foresight/policy:
    family: pi05
    settings: [config, discrete_state_input, action_horizon, max_token_len, num_steps, correction, num_reducer_heads,
      transformer_num_heads, num_future_heads, log_var_min, log_var_max, precision, instruction_set]
    entries:
      sample: [state, tokens, token_mask, images, image_mask, noise, actions]
      sample_corrected: [state, tokens, token_mask, images, image_mask, action_prefix, prefix_mask, delta_t,
        noise, actions, mu, confidence]
      encode: [tokens, token_mask, images, image_mask, is_corrected, keys, values, valid, summary]
      denoise: [state, keys, values, valid, mu, is_corrected, noise, actions]
      denoise_guided: [state, keys, values, valid, noise, target, target_weights, actions]
      correct: [state, summary, action_prefix, prefix_mask, delta_t, mu, confidence]
      predict: [hidden, hidden_mask, proprio, action_prefix, prefix_mask, delta_t, mu, log_var, confidence,
        tokens]
      reduce: [hidden, hidden_mask, tokens]
  tests/fixtures/traced_v1:
    family: traced
    settings: [weights, precision, instruction_set]
    entries:
      act: [obs, image, token, is_there, hidden, noise, action, next_hidden]
# The arguments of `serve`, and the keys of its first message.
servers:
  examples/cartpole/policy: [motoric/version, fingerprint, family, entry, inputs, outputs]
  examples/foresight/policy --set=robot=generic --set=rtc=true --set=tokenizer=none --set=default_prompt=go:
    [motoric/version, fingerprint, family, robot, action_horizon, action_size, has_correction, has_rtc, max_delay]
robot keys: [version, control_period, joints, action, command, gait, observation, observation_history,
  critic_observation, noise_level, fall, success, reward, reward_floor, feet, prompt, expert, schedule,
  when_dry, rest, safety, scene, physics_step, keyframe, base, camera, episode_steps, delay, push, reset,
  changes, randomize, clock, start]
terms: [joint_position, joint_velocity, joint_torque, joint_from_default, joint_from_target, joint_target,
  joint_power, joint_beyond_limits, sensor, prompted_sensor, mass, friction, base_position, base_orientation,
  base_linear_velocity, base_angular_velocity, projected_gravity, height_map, foot_contact, foot_force,
  foot_height, foot_velocity, foot_air_time, foot_landing, foot_slip, foot_clearance, command, velocity_error,
  action, action_rate, gait_phase, gait_frequency, gait_contact, gait_height_error, constant, alive, depth_camera,
  colour_camera]
