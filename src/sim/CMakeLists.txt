find_package(GIF 5.1 REQUIRED)
# Its header alone: the library is loaded when a window is asked for.
find_path(GLFW_INCLUDE_DIR GLFW/glfw3.h REQUIRED)

motoric_layer(
  sim
  SOURCES alteration.cc
          carried_files.cc
          commands.cc
          controlled_robot.cc
          drives.cc
          environments.cc
          episode_log.cc
          episodes.cc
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
          task_choice.cc
          film/anatomy.cc
          film/film.cc
          film/gif.cc
          film/mp4.cc
          film/palette.cc
          film/renderer.cc
          film/scenery.cc
          film/stage.cc
          film/viewer.cc
          film/screen.cc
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
  PUBLIC motoric_controller motoric_data mujoco::mujoco
  PRIVATE motoric_wire GIF::GIF ${CMAKE_DL_LIBS})
target_include_directories(motoric_sim SYSTEM PRIVATE ${GLFW_INCLUDE_DIR})
