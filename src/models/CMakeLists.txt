motoric_layer(
  models
  SOURCES entry.cc
          families.cc
          image_input.cc
          inference.cc
          model.cc
          saved_config.cc
          brax/brax_ppo.cc
          distill/distill.cc
          distill/student.cc
          foresight/foresight.cc
          foresight/module.cc
          musclemimic/actor_critic.cc
          musclemimic/mlp_ppo.cc
          musclemimic/recurrent_ppo.cc
          musclemimic/residual_ppo.cc
          world_model/blocks.cc
          world_model/encoder.cc
          world_model/heads.cc
          world_model/planner.cc
          world_model/world_model.cc
  PUBLIC motoric_nn)
