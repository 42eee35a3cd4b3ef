"""Small training runs on the cart-pole."""

import csv
import json
import pathlib

from reference.judges import tables_of

CARTPOLE = pathlib.Path(__file__).resolve().parents[2] / "examples/cartpole"
HIDDEN_VELOCITIES = str(CARTPOLE / "no_velocities.yaml")

_SHARED = {"task": str(CARTPOLE / "random_starts.yaml"), "num_envs": 8, "num_minibatches": 2}
# Without the keys that shape the networks, these suit any checkpoint.
BRAX_STEPS = _SHARED | {
    "updates": 3,
    "unroll_length": 6,
    "batch_size": 8,
    "num_updates_per_batch": 2,
    "learning_rate": 3e-3,
    "num_evals": 2,
    "num_eval_envs": 2,
}
MIMIC_STEPS = _SHARED | {
    "updates": 3,
    "num_steps": 6,
    "lr": 3e-3,
    "validation": {"num": 1, "num_envs": 2},
}
BRAX = BRAX_STEPS | {
    "family": "brax_ppo",
    "policy_hidden_layer_sizes": [9],
    "value_hidden_layer_sizes": [7],
    "normalize_observations": True,
}
MLP = MIMIC_STEPS | {
    "family": "mlp_ppo",
    "actor_hidden_layers": [9],
    "critic_hidden_layers": [7],
}
RESIDUAL = MLP | {"family": "residual_ppo", "actor_hidden_layers": [9, 6]}
RECURRENT = MLP | {"family": "recurrent_ppo", "rnn_input_size": 6, "rnn_hidden_size": 8}


def command(recipe, out, *flags, threads=1):
    """The arguments that train by this recipe, which is written beside `out`."""
    file = out.with_suffix(".yaml")
    file.write_text(json.dumps(recipe))
    return ["train", file, "--out", out, "--threads", threads, *flags]


def train(motoric, recipe, out, *flags, threads=1):
    """The last step's folder."""
    return pathlib.Path(motoric.json(*command(recipe, out, *flags, threads=threads))["checkpoint"])


def metrics_of(run):
    with (run / "metrics.csv").open(newline="") as file:
        return [{k: float(v) for k, v in row.items() if v} for row in csv.DictReader(file)]


def state_of(motoric, step):
    """The digest of every leaf of every item, and the other files that a loader reads."""
    trees = (file.parent for file in step.rglob("_METADATA"))
    state = {
        str(tree.relative_to(step)): tables_of(motoric.json("inspect", tree, "--sha256"))
        for tree in trees
    }
    assert len(state) == 2
    for name in ("config/metadata", "metadata/metadata", "ppo_network_config.json", "robot.yaml"):
        if (step / name).exists():
            state[name] = (step / name).read_text()
    return state
