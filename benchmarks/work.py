"""The least arithmetic and reading that each timed call is known to need.

Only matrix products and convolutions count, and a multiply-add is two operations. |x| is the
number of values in the kernels under x: the multiply-adds that one row costs there.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

from flax.traverse_util import flatten_dict

from reference.distill import Distill
from reference.foresight import Foresight
from reference.model import Tree
from reference.world_model.network import WorldModel
from reference.world_model.sensors import Cameras, HeightMap


class Work(NamedTuple):
    flops: int
    weight_bytes: int


Count = Callable[[Tree, int], Work]  # of the weights that a call reads, and its batch size


def kernels(*trees: Tree) -> int:
    leaves = (leaf for tree in trees for leaf in flatten_dict(tree).items())
    return sum(array.size for path, array in leaves if path[-1] == "kernel")


def keys_and_values(attention: Tree) -> int:
    return kernels(attention["key"], attention["value"])


def attending(queries: int, keys: int, width: int) -> int:
    """q·kᵀ, and the sum of the values by its softmax."""
    return 2 * queries * keys * width


def one_row_of(block: Tree, attention: str, rows: int, width: int) -> int:
    """Every row gives a key and a value, but only one goes on."""
    shared = keys_and_values(block[attention])
    return rows * shared + kernels(block) - shared + attending(1, rows, width)


def dense_work(unread: int = 0) -> Count:
    """Each kernel is read once and multiplies each row once, except for `unread` weights."""

    def count(weights: Tree, batch: int) -> Work:
        size = kernels(weights) - unread
        return Work(flops=2 * batch * size, weight_bytes=4 * size)

    return count


def student_work(model: Distill, weights: Tree, batch: int) -> Work:
    """With n tokens of width D, and N steps on a chunk of H rows:

        (n − 1)·|patches| + Σ (n·|block| + 2n²D) over all blocks but the last
        + the last block for the class token alone + |feature|
        + |Dense_1| + |Conv_0 of the observation's channels|
        + N·H·(|Conv_0 of the actions' channels| + |Conv_1| + |Conv_2|)

    The observation's share of Conv_0 is the same in every step, and the time's is a constant.
    """
    student, sizes = weights["params"]["student"], model.sizes
    encoder, flow = student["VisionEncoder_0"], student["UNet1D_0"]
    n = encoder["pos_embedding"].shape[1]
    *blocks, last = (encoder[f"EncoderBlock_{i}"] for i in range(sizes.blocks))
    per_channel = 3 * sizes.flow_widths[0]
    once = (
        (n - 1) * kernels(encoder["Conv_0"])
        + sum(n * kernels(block) + attending(n, n, sizes.width) for block in blocks)
        + one_row_of(last, "SelfAttention_0", n, sizes.width)
        + kernels(encoder["Dense_0"], flow["Dense_1"])
        + per_channel * sizes.embedding_widths[1]
    )
    row = per_channel * sizes.action_size + kernels(flow["Conv_1"], flow["Conv_2"])
    read = kernels(student) - kernels(flow["Dense_0"]) - per_channel * sizes.embedding_widths[0]
    return Work(2 * batch * (once + model.steps * sizes.chunk_size * row), 4 * read)


def positions(size: tuple[int, int], stride: int) -> int:
    return math.prod(math.ceil(side / stride) for side in size)


def sensing(sensor: HeightMap | Cameras | None, encoder: Tree) -> int:
    """Σ |convolution|·(positions of its output), and what follows them in the map's encoder."""
    if isinstance(sensor, Cameras):
        trunk = encoder["image_enc"]["trunks"]["0"]
        strides = {"conv1": 2, "layer1": 4, "layer2": 8, "layer3": 16, "layer4": 32}
        parts = (kernels(trunk[k]) * positions(sensor.image_size, s) for k, s in strides.items())
        return sensor.number * sum(parts)
    if isinstance(sensor, HeightMap):
        cnn, size = encoder["hm_enc"]["hm_cnn"]["cnn"], (sensor.length, sensor.width)
        layers = [*cnn["layers"].values(), cnn["output_layer"]]
        return kernels(encoder["hm_enc"]["hm_proj"], encoder["proprio_obs_proj"]) + sum(
            kernels(layer) * positions(size, math.prod(sensor.strides[: i + 1]))
            for i, layer in enumerate(layers)
        )
    return 0


def plan_work(model: WorldModel, weights: Tree, batch: int) -> Work:
    """With I iterations of N fresh candidates, and N_π prior ones:

        encoder + policy + the context's keys and values + (I·N + N_π)·candidate

    A candidate's T rows pass through the dynamics, the reward and the value; but only the last row
    leaves the value's last layer. Causal attention counts in full.
    """
    w, planner = weights["params"], model.planner
    rows, context, width = model.horizon, 2 * model.history + 1, model.width

    def remembered(decoder: str) -> int:
        return sum(keys_and_values(layer["attention_2"]) for layer in w[decoder]["layers"].values())

    def decoding(decoder: str) -> int:
        attention = len(w[decoder]["layers"]) * attending(rows, rows + context, width)
        return rows * (kernels(w[decoder]) - remembered(decoder)) + attention

    once = (
        sensing(model.sensor, w["encoder"])
        + kernels(w["encoder"]["latent_mlp"])
        + model.history * kernels(w["encoder"]["proprio_obs_proj"], w["encoder"]["act_proj"])
        + context * (remembered("policy") + remembered("dynamics"))
        + decoding("policy")
        + rows * kernels(w.get("fut_cmds_embed", {}), w["policy_dec"])
    )
    *layers, last = (layer for k in ("reward", "value") for layer in w[k]["layers"].values())
    candidate = (
        rows * kernels(w["fut_acts_embed"], w["reward_emb"], w["value_emb"], w["reward_dec"])
        + decoding("dynamics")
        + sum(rows * kernels(layer) + attending(rows, rows, width) for layer in layers)
        + one_row_of(last, "attention", rows, width)
        + kernels(w["value_dec"])
    )
    candidates = planner.iterations * planner.num_samples + planner.num_priors
    return Work(2 * batch * (once + candidates * candidate), 4 * kernels(w))


def foresight_work(model: Foresight, weights: Tree, batch: int) -> Work:
    """With N hidden rows of width V, M tokens of width D, h heads and L committed actions:

        2·N·V·M·h + M·(V·D + |w_o| + |ff|)                        the reducer
        + L·|action encoder but out_proj| + 2L²E + |the other encoders| + |film| + |u_proj|
        + M·|the rest of the head| + 2·2M²D

    The queries are constants, so kv_proj, w_q and w_k fold into one [V, M·h] matrix. The rows are
    summed before they are projected, by the product of kv_proj and w_v, which is [V, D].
    """
    w, tokens, rows = weights["params"], model.tokens, model.prefix_rows
    reducer, actions, head = w["token_reducer"], w["action_encoder"], w["future_head"]
    folded_queries = model.hidden_width * tokens * model.num_reducer_heads
    per_action = kernels(actions["in_proj"], actions["block"])
    once = kernels(
        actions["out_proj"], w["proprio_encoder"], w["time_encoder"], head["film"], head["u_proj"]
    )
    per_token = model.hidden_width * model.width + kernels(
        *(reducer["attn"]["w_o"], reducer["ff1"], reducer["ff2"]),
        *(head[name] for name in ("block0", "block1", "mean_head", "logvar_head")),
    )
    products = (
        2 * model.hidden_rows * folded_queries
        + rows * per_action
        + attending(rows, rows, model.action_width)
        + once
        + tokens * per_token
        + 2 * attending(tokens, tokens, model.width)
    )
    return Work(2 * batch * products, 4 * (folded_queries + per_action + once + per_token))
