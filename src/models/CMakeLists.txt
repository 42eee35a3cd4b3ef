motoric_layer(
  models
  SOURCES entry.cc
          families.cc
          model.cc
          saved_config.cc
          brax/brax_ppo.cc
          musclemimic/actor_critic.cc
          musclemimic/mlp_ppo.cc
          musclemimic/recurrent_ppo.cc
          musclemimic/residual_ppo.cc
  PUBLIC motoric_nn)
