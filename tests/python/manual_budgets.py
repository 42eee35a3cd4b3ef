"""Cuts the manual's commands short, and changes nothing else in them."""

import re
import shlex

import yaml
from test_trunk import WIDTHS

from reference.model import set_flags

NARROW = {"actor_hidden_layers": [8, 8], "critic_hidden_layers": [8, 8]}
MUSCLEMIMIC = NARROW | {"num_envs": 4, "num_steps": 4, "num_minibatches": 1, "validation.num": 0}
EVALUATION = {"num_evals": 1, "num_eval_envs": 1}

# By a recipe's `stage`, or else its `family`.
TRAINING = {
    "mlp_ppo": MUSCLEMIMIC,
    "residual_ppo": MUSCLEMIMIC,
    # Two checkpoints, since a world model also learns from an earlier one.
    "brax_ppo": EVALUATION
    | {"updates": 2, "checkpoint_interval": 1, "episode_length": 30}
    | {"num_envs": 4, "batch_size": 4, "num_minibatches": 1, "unroll_length": 4},
    "teacher": EVALUATION | {"updates": 2, "checkpoint_interval": 1, "num_envs": 4},
    "student": EVALUATION
    | {"num_envs": 2, "gradient_steps": 1, "batch_size": 2}
    | {"min_buffer_size": 8, "buffer_capacity": 16},
    "adapt": EVALUATION | {"gradient_steps": 1},
    "world_model": {"training.max_steps": 1, "training.batch_size": 2, "training.eval_windows": 2},
    "pi05": {"collect.episodes": 3, "eval_samples": 2, "batch_size": 2},
}


def training_keys(recipe, command):
    keys = dict(TRAINING[recipe.get("stage", recipe["family"])])
    if recipe["family"] != "world_model":
        return {"updates": 1} | keys
    if "collect" in recipe and "data=" not in command:
        keys["collect.steps"] = 100
    if "trunk" in recipe:
        keys["model.encoder.trunk.widths"] = list(WIDTHS)  # those of its stand-in
    return keys


def shortened(command, folder):
    """A command of the shell, with a budget if it is one that takes long."""
    found = re.search(r"\bmotoric (train|sim|bench) (\S+)", command)
    if not found:
        return command
    if found[1] == "bench":
        return f"{command} --seconds 0.05"
    if found[1] == "train":
        keys = training_keys(yaml.safe_load((folder / found[2]).read_text()), command)
        return f"{command} --threads 1 {shlex.join(set_flags(keys))}"
    command = re.sub(r"--episodes \d+", "--episodes 2", re.sub(r" --steps \d+", "", command))
    return f"{command} --steps {2 if '--video' in command else 12}"
