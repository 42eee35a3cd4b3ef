find_package(GIF 5.1 REQUIRED)

motoric_layer(
  sim
  SOURCES carried_files.cc
          drives.cc
          environments.cc
          episodes.cc
          ground.cc
          policy_agent.cc
          pushes.cc
          record.cc
          report.cc
          robot_task.cc
          scene.cc
          senses.cc
          simulate.cc
          film/film.cc
          film/gif.cc
          film/mp4.cc
          film/palette.cc
          film/renderer.cc
          film/scenery.cc
          film/stage.cc
  PUBLIC motoric_control motoric_robot mujoco::mujoco
  PRIVATE motoric_checkpoint GIF::GIF ${CMAKE_DL_LIBS})
