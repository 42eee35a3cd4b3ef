"""The training steps that the benchmark times, and the least work that each is known to need."""

import dataclasses
import math
from typing import Literal

from flax.traverse_util import flatten_dict

from reference.model import Tree
from reference.musclemimic import MuscleMimic
from reference.recurrent_ppo import RecurrentPPO
from reference.residual_ppo import ResidualPPO
from work import Work, kernels

NEWTON_SCHULZ_STEPS = 5
# The layers that read the observation, which needs no gradient.
FIRST_LAYERS = {"block0_layer0_dense", "block0_proj", "actor_rnn_input", "critic_dense_0"}


def newton_schulz_flops(short: int, long: int) -> int:
    """A symmetric product costs half. A run of k steps costs 3s²l + (4k − 3)·s³ on the Gram matrix,
    and float32 bears runs of up to three.
    """
    runs = math.ceil(NEWTON_SCHULZ_STEPS / 3)
    return 3 * runs * short**2 * long + (4 * NEWTON_SCHULZ_STEPS - 3 * runs) * short**3


@dataclasses.dataclass(frozen=True)
class StepRow:
    name: str
    model: MuscleMimic
    target: float  # JAX's median time over ours, on one thread
    optimizer: Literal["adamw", "muon"]
    rate: float
    sequences: int = 64
    steps: int = 20  # in each
    clip: float = 0.2
    value_weight: float = 0.5
    entropy_weight: float = 0
    max_gradient_norm: float = 1
    peers: tuple[str, ...] = ("JAX",)

    def recipe(self) -> dict[str, object]:
        return {
            "family": self.model.family,
            "num_envs": self.sequences,
            "num_steps": self.steps,
            "num_minibatches": 1,
            "optimizer_type": self.optimizer,
            "lr": self.rate,
            "clip_eps": self.clip,
            "vf_coef": self.value_weight,
            "ent_coef": self.entropy_weight,
            "max_grad_norm": self.max_gradient_norm,
        }

    def work(self, params: Tree) -> Work:
        """Each kernel takes part in three products a sample: forwards, for its own gradient, and
        for that of its input, unless that is the observation or the first hidden state.
        """
        leaves = flatten_dict(params)
        matrices = {path: leaf for path, leaf in leaves.items() if path[-1] == "kernel"}
        first = sum(leaf.size for path, leaf in matrices.items() if path[-2] in FIRST_LAYERS)
        recurrent = sum(
            leaf.size for path, leaf in matrices.items() if path[-2] in ("hr", "hz", "hn")
        )
        flops = 2 * self.sequences * (self.steps * (3 * kernels(params) - first) - recurrent)
        if self.optimizer == "muon":
            flops += sum(newton_schulz_flops(*sorted(leaf.shape)) for leaf in matrices.values())
        # The weights and their moments, of which Muon keeps one.
        copies = 2 if self.optimizer == "muon" else 3
        return Work(flops, 4 * copies * kernels(params))


STEP_ROWS = (
    StepRow("training: residual_ppo AdamW step", ResidualPPO(optimizer=None), 1.3, "adamw", 4e-5),
    StepRow("training: recurrent_ppo Muon step", RecurrentPPO(optimizer=None), 1.5, "muon", 4e-4),
)
