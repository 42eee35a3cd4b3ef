"""A world model of each variant that is quick to compile."""

from reference.world_model.blocks import Stack
from reference.world_model.encoder import Hidden
from reference.world_model.network import WorldModel
from reference.world_model.planner import Planner
from reference.world_model.sensors import Cameras, HeightMap

BLIND = WorldModel(
    sensor=None,
    proprio_size=5,
    action_size=3,
    command_size=2,
    history=2,
    horizon=4,
    width=12,
    hidden=Hidden(proprio_obs_proj=(), latent_mlp=(9,)),
    stacks=(Stack(1, 2, "causal"), Stack(1, 3, "causal"), Stack(1, 1, "none"), Stack(1, 4, "none")),
    planner=Planner(num_samples=12, mixture_coef=0.25, iterations=2, num_elites=4, momentum=0.3),
)
QUADRUPED = BLIND.clone(sensor=HeightMap(6, 5, features=(3, 4), strides=(1, 2)))
ARM = BLIND.clone(sensor=Cameras(2, image_size=(20, 34), widths=(4, 5, 6, 7)), command_size=0)
