"""The latent world model and the planner of SimDist (CLeARoboticsLab/simdist)."""
