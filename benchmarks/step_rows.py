"""The training steps that the benchmark times, and the least work that each is known to need."""

import dataclasses
import math
from typing import Literal

from flax.traverse_util import flatten_dict

from reference.distill import Distill
from reference.model import Arrays, Tree, saved_tree
from reference.musclemimic import MuscleMimic
from reference.recurrent_ppo import RecurrentPPO
from reference.residual_ppo import ResidualPPO
from reference.world_model.network import STACKS, WorldModel
from work import Work, attending, kernels, keys_and_values, sensing

NEWTON_SCHULZ_STEPS = 5
# The layers that read the observation, which needs no gradient.
FIRST_LAYERS = {"block0_layer0_dense", "block0_proj", "actor_rnn_input", "critic_dense_0"}


def newton_schulz_flops(short: int, long: int) -> int:
    """A symmetric product costs half. A run of k steps costs 3s²l + (4k − 3)·s³ on the Gram matrix,
    and float32 bears runs of up to three.
    """
    runs = math.ceil(NEWTON_SCHULZ_STEPS / 3)
    return 3 * runs * short**2 * long + (4 * NEWTON_SCHULZ_STEPS - 3 * runs) * short**3


def first_kernels(*mlps: Tree) -> int:
    return kernels(*(mlp.get("layers", {}).get("0", mlp["output_layer"]) for mlp in mlps))


@dataclasses.dataclass(frozen=True)
class PpoStep:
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

    def trained(self, weights: Tree) -> Tree:
        return {"params": weights["params"]}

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


@dataclasses.dataclass(frozen=True)
class StudentStep:
    name: str
    model: Distill
    target: float
    batch: int = 64
    peers: tuple[str, ...] = ("JAX",)

    def recipe(self) -> dict[str, object]:
        return {"family": self.model.family}

    def trained(self, weights: Tree) -> Tree:
        return {"params": {"student": weights["params"]["student"]}}

    def work(self, params: Tree) -> Work:
        """Three products for each of a sample's, but two for those that read the inputs. In the
        last block each head's query goes back through the keys' kernel, so one row is projected.
        """
        student, sizes = params["student"], self.model.sizes
        encoder, flow = student["VisionEncoder_0"], student["UNet1D_0"]
        n = encoder["pos_embedding"].shape[1]
        *blocks, last = (encoder[f"EncoderBlock_{i}"] for i in range(sizes.blocks))
        of_actions = 3 * sizes.action_size * sizes.flow_widths[0]
        first = (n - 1) * kernels(encoder["Conv_0"]) + sizes.chunk_size * of_actions
        later = (
            sum(n * kernels(block) + attending(n, n, sizes.width) for block in blocks)
            + kernels(last)
            + attending(sizes.heads, n, sizes.width)
            + kernels(encoder["Dense_0"], student["Dense_0"], student["PhysicsHead_0"])
            + kernels(flow["Dense_0"], flow["Dense_1"], flow["Conv_0"])
            - of_actions
            + sizes.chunk_size * kernels(flow["Conv_1"], flow["Conv_2"])
        )
        return Work(2 * self.batch * (2 * first + 3 * later), 4 * 3 * kernels(student))


@dataclasses.dataclass(frozen=True)
class WorldModelStep:
    name: str
    model: WorldModel
    target: float
    batch: int = 512
    rate: float = 2e-4
    jax_parts: int = 1  # of the batch, whose gradients JAX sums
    peers: tuple[str, ...] = ("JAX",)

    def recipe(self) -> dict[str, object]:
        training = {"batch_size": self.batch, "learning_rate": self.rate, "warmup_steps": 0}
        return {"family": self.model.family, "training": training}

    def trained(self, weights: Tree) -> Tree:
        params = weights["params"]
        return {"params": {k: v for k, v in params.items() if not k.startswith("scaler_")}}

    def work(self, params: Tree) -> Work:
        """Three products for each of a window's, but two for those that read the inputs, and one
        for the targets'. Causal attention counts only the keys that are seen.
        """
        model, encoder = self.model, params["encoder"]
        rows, context, width = model.horizon, 2 * model.history + 1, model.width
        latent = sensing(model.sensor, encoder) + kernels(encoder["latent_mlp"])
        window = latent + model.history * kernels(encoder["proprio_obs_proj"], encoder["act_proj"])
        for name, stack in zip(STACKS, model.stacks, strict=True):
            seen = (rows + 1) // 2 if stack.mask == "causal" else rows
            for layer in params[name]["layers"].values():
                window += rows * kernels(layer) + attending(rows, seen, width)
                if "attention_2" in layer:
                    window += (context - rows) * keys_and_values(layer["attention_2"])
                    window += attending(rows, context, width)
        embeddings = [tree for name, tree in params.items() if name.endswith("_embed")]
        others = [tree for name, tree in params.items() if name.endswith(("_emb", "_dec"))]
        window += rows * kernels(*embeddings, *others)
        first = rows * first_kernels(*(tree["enc"] for tree in embeddings))
        first += model.history * first_kernels(encoder["proprio_obs_proj"], encoder["act_proj"])
        return Work(2 * self.batch * (3 * window - first + rows * latent), 4 * 3 * kernels(params))


StepRow = PpoStep | StudentStep | WorldModelStep


def saved_leaves(row: StepRow, weights: Tree) -> Arrays:
    """By the paths that motoric gives them."""
    tree = weights if isinstance(row, PpoStep) else saved_tree(row.model, weights)
    return dict(flatten_dict(tree, sep="/"))


STEP_ROWS: tuple[StepRow, ...] = (
    PpoStep("training: residual_ppo AdamW step", ResidualPPO(optimizer=None), 1.3, "adamw", 4e-5),
    PpoStep("training: recurrent_ppo Muon step", RecurrentPPO(optimizer=None), 1.5, "muon", 4e-4),
    StudentStep("training: distill student step", Distill(buffer_capacity=None), 1.5),
    WorldModelStep("training: world_model step, Go2", WorldModel(), 1.5),
)
