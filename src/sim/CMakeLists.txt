find_package(GIF 5.1 REQUIRED)

motoric_layer(
  sim
  SOURCES alteration.cc
          carried_files.cc
          chunk_agent.cc
          commands.cc
          drives.cc
          environments.cc
          episode_log.cc
          episodes.cc
          feed.cc
          feet.cc
          ground.cc
          masses.cc
          model_draws.cc
          policy_agent.cc
          pushes.cc
          random_start.cc
          ray_caster.cc
          record.cc
          report.cc
          robot_task.cc
          scene.cc
          senses.cc
          simulate.cc
          film/anatomy.cc
          film/film.cc
          film/gif.cc
          film/mp4.cc
          film/palette.cc
          film/renderer.cc
          film/scenery.cc
          film/stage.cc
          myo/body.cc
          myo/clip_file.cc
          myo/clips.cc
          myo/config.cc
          myo/evaluation.cc
          myo/key_reader.cc
          myo/observation.cc
          myo/report.cc
          myo/resample.cc
          myo/reward.cc
          myo/sites.cc
          myo/task.cc
          myo/termination.cc
          myo/tracking.cc
          sled/scene.cc
          sled/settings.cc
          sled/slowing.cc
          sled/task.cc
  PUBLIC motoric_control motoric_data motoric_robot mujoco::mujoco
  PRIVATE motoric_checkpoint motoric_chunks motoric_wire GIF::GIF ${CMAKE_DL_LIBS})
