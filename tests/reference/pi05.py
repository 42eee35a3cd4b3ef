"""π0.5 and π0 of Physical-Intelligence/openpi, with Jetson-PI's condition tokens.

Every row is computed, masked or not, and LoRA's factors are merged into their weights. A leaf whose
first axis is the layer may also be given as a list of its layers.
"""

import math
import pathlib
from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import numpy.typing as npt
import orbax.checkpoint as ocp
from flax.traverse_util import flatten_dict, unflatten_dict

from reference.foresight import Foresight, any_rows, first_rows
from reference.guidance import guided_flow
from reference.model import Input, Model, Outputs, Tree

MASKED = -2.3819763e38
Cache = list[tuple[jax.Array, jax.Array]]  # each layer's keys and values


class Prefix(NamedTuple):
    cache: Cache
    valid: jax.Array
    hidden: jax.Array


def layer_of(stack: Tree, index: int) -> Tree:
    return {k: layer_of(v, index) if isinstance(v, dict) else v[index] for k, v in stack.items()}


def dense(w: Tree, x: jax.Array) -> jax.Array:
    y: jax.Array = x @ w["kernel"] + w["bias"]
    return y


def layer_norm(w: Tree, x: jax.Array) -> jax.Array:
    y: jax.Array = nn.standardize(x, epsilon=1e-6) * w["scale"] + w["bias"]
    return y


def encode_views(w: Tree, pixels: jax.Array) -> jax.Array:
    """[views, side, side, 3] to [views, patches, width]"""
    kernel, blocks = w["embedding"]["kernel"], w["Transformer"]["encoderblock"]
    patch, across = len(kernel), pixels.shape[1] // len(kernel)
    cut = (pixels.astype(kernel.dtype) / 255 * 2 - 1).reshape(-1, across, patch, across, patch, 3)
    x = jnp.einsum("vyrxsc,rscd->vyxd", cut, kernel).reshape(len(pixels), across**2, -1)
    x += w["embedding"]["bias"] + w["pos_embedding"]
    for index in range(len(blocks["LayerNorm_0"]["scale"])):
        block = layer_of(blocks, index)
        heads, mlp = block["MultiHeadDotProductAttention_0"], block["MlpBlock_0"]
        y = layer_norm(block["LayerNorm_0"], x)
        q, k, v = (
            jnp.einsum("vid,dhc->vihc", y, heads[name]["kernel"]) + heads[name]["bias"]
            for name in ("query", "key", "value")
        )
        attended = nn.dot_product_attention(q, k, v)
        x += jnp.einsum("vihc,hcd->vid", attended, heads["out"]["kernel"]) + heads["out"]["bias"]
        y = layer_norm(block["LayerNorm_1"], x)
        x += dense(mlp["Dense_1"], nn.gelu(dense(mlp["Dense_0"], y)))
    return dense(w["head"], layer_norm(w["Transformer"]["encoder_norm"], x))


def rms_norm(w: Tree, x: jax.Array, cond: jax.Array | None) -> tuple[jax.Array, Any]:
    """The normed rows, and the gate on the branch that they enter."""
    r = x * jax.lax.rsqrt(jnp.mean(x * x, axis=-1, keepdims=True) + 1e-6)
    if cond is None:
        return r * (1 + w["scale"]), 1
    a, b, gate = jnp.split(dense(w["Dense_0"], cond), 3)
    return r * (1 + a) + b, gate


def rotate(x: jax.Array, positions: jax.Array) -> jax.Array:
    half = x.shape[-1] // 2
    angles = positions[..., None, None] / (10_000 ** (np.arange(half) / half)).astype(x.dtype)
    cos, sin, x1, x2 = jnp.cos(angles), jnp.sin(angles), x[..., :half], x[..., half:]
    return jnp.concatenate([x1 * cos - x2 * sin, x2 * cos + x1 * sin], axis=-1)


def merged(w: Tree, name: str = "w", *, sums_heads: bool = False) -> Any:
    lora = "lora" if name == "w" else f"{name}_lora"
    if f"{lora}_a" not in w:
        return w[name]
    b = w[f"{lora}_b"]
    return w[name] + w[f"{lora}_a"] @ (b.sum(axis=0) if sums_heads else b)


def gemma(
    llm: Tree,
    suffix: str,
    x: jax.Array,
    positions: jax.Array,
    mask: jax.Array,
    earlier: Cache | None = None,
    cond: jax.Array | None = None,
) -> tuple[jax.Array, Cache]:
    """x: [batch, rows, width]; mask: [batch, rows, earlier rows + rows]"""
    cache: Cache = []
    for index in range(len(llm["layers"]["mlp"]["linear"])):
        w = layer_of(llm["layers"], index)
        attn, mlp = w["attn"], w[f"mlp{suffix}"]
        y, gate = rms_norm(w[f"pre_attention_norm{suffix}"], x, cond)
        if f"qkv_einsum{suffix}" in attn:
            matrices = list(merged(attn[f"qkv_einsum{suffix}"]))
        else:
            matrices = [merged(attn[f"q_einsum{suffix}"]), *merged(attn[f"kv_einsum{suffix}"])]
        q, k, v = (jnp.einsum("bid,hdc->bihc", y, matrix) for matrix in matrices)
        q, k = rotate(q, positions) / math.sqrt(q.shape[-1]), rotate(k, positions)
        if earlier:
            k, v = (jnp.hstack(pair) for pair in zip(earlier[index], (k, v), strict=True))
        cache.append((k, v))

        groups = q.reshape(*q.shape[:2], k.shape[2], -1, q.shape[-1])
        logits = jnp.where(mask[:, None, None], jnp.einsum("bihgc,bjhc->bhgij", groups, k), MASKED)
        attended = jnp.einsum("bhgij,bjhc->bihgc", nn.softmax(logits), v).reshape(q.shape)
        out = merged(attn[f"attn_vec_einsum{suffix}"], sums_heads=True)
        x += gate * jnp.einsum("bihc,hcd->bid", attended, out)

        y, gate = rms_norm(w[f"pre_ffw_norm{suffix}"], x, cond)
        gating, up = merged(mlp, "gating_einsum")
        x += gate * ((nn.gelu(y @ gating) * (y @ up)) @ merged(mlp, "linear"))
    return rms_norm(llm[f"final_norm{suffix}"], x, cond)[0], cache


def read_observation(
    w: Tree, images: jax.Array, image_mask: jax.Array, tokens: jax.Array, token_mask: jax.Array
) -> Prefix:
    llm = w["PaliGemma"]["llm"]
    views = encode_views(w["PaliGemma"]["img"], images.reshape(-1, *images.shape[2:]))
    _, patches, width = views.shape
    words = llm["embedder"]["input_embedding"][tokens.astype(np.int32)].astype(views.dtype)
    x = jnp.hstack([views.reshape(len(images), -1, width), words * math.sqrt(width)])
    valid = jnp.hstack([image_mask.repeat(patches, axis=1), token_mask]) != 0
    hidden, cache = gemma(llm, "", x, valid.cumsum(axis=1) - 1, valid[:, None] & valid[..., None])
    return Prefix(cache, valid, hidden)


def embed_time(t: jax.Array, like: jax.Array) -> jax.Array:
    """The angles reach 1,570, so their rounding to float32 is part of the function."""
    periods = 0.004 * 1000 ** np.linspace(0, 1, like.shape[-1] // 2)
    angles = (t * (2 * np.pi / periods).astype(np.float32)).astype(like.dtype)
    return jnp.hstack([jnp.sin(angles), jnp.cos(angles)])


def velocity(
    w: Tree, prefix: Prefix, state: jax.Array, mu: jax.Array | None, x: jax.Array, t: jax.Array
) -> jax.Array:
    blocks, cond = [] if mu is None else [mu], None
    rows = dense(w["action_in_proj"], x)
    time = embed_time(t, rows)
    if "time_mlp_in" in w:
        cond = nn.silu(dense(w["time_mlp_out"], nn.silu(dense(w["time_mlp_in"], time))))
    else:
        blocks.append(dense(w["state_proj"], state)[:, None])
        joined = jnp.dstack([rows, jnp.broadcast_to(time, rows.shape)])
        rows = dense(w["action_time_mlp_out"], nn.silu(dense(w["action_time_mlp_in"], joined)))
    blocks.append(rows)

    block = np.repeat(range(len(blocks)), [each.shape[1] for each in blocks])
    seen = prefix.valid[:, None].repeat(len(block), axis=1)
    mask = jnp.dstack([seen, np.tile(block <= block[:, None], (len(x), 1, 1))])
    positions = prefix.valid.sum(axis=1, keepdims=True) + np.arange(len(block))
    llm = w["PaliGemma"]["llm"]
    y, _ = gemma(llm, "_1", jnp.hstack(blocks), positions, mask, prefix.cache, cond)
    return dense(w["action_out_proj"], y[:, -x.shape[1] :])


def denoise(
    w: Tree, prefix: Prefix, state: jax.Array, mu: jax.Array | None, noise: jax.Array, steps: int
) -> jax.Array:
    dt = np.float32(-1 / steps)
    times = jnp.asarray(np.cumsum(np.append(1, np.full(steps - 1, dt)), dtype=np.float32))
    return jax.lax.scan(
        lambda x, t: (x + dt * velocity(w, prefix, state, mu, x, t), None), noise, times
    )[0]


class Leaves(nn.Module):
    """Declares a tree of weights, from a tree of their shapes."""

    shapes: Mapping[str, Any]

    @nn.compact
    def __call__(self) -> Tree:
        return {
            name: Leaves(shape, name=name)()
            if isinstance(shape, Mapping)
            else self.param(name, nn.initializers.zeros, shape)
            for name, shape in self.shapes.items()
        }


def dense_shapes(inputs: int, outputs: int) -> Tree:
    return {"kernel": (inputs, outputs), "bias": (outputs,)}


def stacked(shapes: Tree, depth: int) -> Tree:
    return dict(unflatten_dict({k: (depth, *v) for k, v in flatten_dict(shapes).items()}))


class Pi05(Model):
    """The defaults are `pi05_libero`'s. Each pair is for the prefix model, and the expert."""

    family: ClassVar[str] = "pi05"
    entries: ClassVar[tuple[str, ...]] = ("sample",)

    patch: int = 14
    patches_across: int = 16
    image_depth: int = 27
    image_heads: int = 16
    image_head_size: int = 72
    image_mlp: int = 4304
    vocabulary: int = 257_152
    depth: int = 18
    heads: int = 8
    key_heads: int = 1
    head_size: int = 256
    widths: tuple[int, int] = (2048, 1024)
    mlps: tuple[int, int] = (16_384, 4096)
    lora_ranks: tuple[int, int] = (0, 0)
    action_size: int = 32
    is_pi05: bool = True
    wm: Foresight | None = None
    layout: str = "folder"  # or "trainer", "bundle" or "release"

    action_horizon: int = 10
    max_token_len: int = 200
    num_steps: int = 10

    @nn.nowrap
    def siglip_shapes(self) -> Tree:
        heads = self.image_heads, self.image_head_size
        width = math.prod(heads)
        norm = {"scale": (width,), "bias": (width,)}
        projection = {"kernel": (width, *heads), "bias": heads}
        block = {
            "LayerNorm_0": norm,
            "LayerNorm_1": norm,
            "MultiHeadDotProductAttention_0": dict.fromkeys(("query", "key", "value"), projection)
            | {"out": {"kernel": (*heads, width), "bias": (width,)}},
            "MlpBlock_0": {
                "Dense_0": dense_shapes(width, self.image_mlp),
                "Dense_1": dense_shapes(self.image_mlp, width),
            },
        }
        return {
            "embedding": {"kernel": (self.patch, self.patch, 3, width), "bias": (width,)},
            "pos_embedding": (1, self.patches_across**2, width),
            "Transformer": {"encoderblock": stacked(block, self.image_depth), "encoder_norm": norm},
            "head": dense_shapes(width, self.widths[0]),
        }

    @nn.nowrap
    def gemma_shapes(self, which: int) -> Tree:
        suffix, width, mlp = ("", "_1")[which], self.widths[which], self.mlps[which]
        size, rank = self.head_size, self.lora_ranks[which]

        def matrices(*shape: int, name: str = "w") -> Tree:
            lora = "lora" if name == "w" else f"{name}_lora"
            factors = {
                f"{lora}_a": (*shape[:-1], rank),
                f"{lora}_b": (*shape[:-2], rank, shape[-1]),
            }
            return {name: shape} | (factors if rank else {})

        attn = {f"attn_vec_einsum{suffix}": matrices(self.heads, size, width)}
        if self.key_heads == self.heads:
            attn[f"qkv_einsum{suffix}"] = matrices(3, self.heads, width, size)
        else:
            attn[f"q_einsum{suffix}"] = matrices(self.heads, width, size)
            attn[f"kv_einsum{suffix}"] = matrices(2, self.key_heads, width, size)
        is_adaptive = self.is_pi05 and which == 1
        norm = {"Dense_0": dense_shapes(width, 3 * width)} if is_adaptive else {"scale": (width,)}
        layer = {
            "attn": attn,
            f"mlp{suffix}": matrices(2, width, mlp, name="gating_einsum")
            | matrices(mlp, width, name="linear"),
            f"pre_attention_norm{suffix}": norm,
            f"pre_ffw_norm{suffix}": norm,
        }
        return {"layers": stacked(layer, self.depth), f"final_norm{suffix}": norm}

    @nn.nowrap
    def shapes(self) -> Tree:
        width = self.widths[1]
        llm = flatten_dict(self.gemma_shapes(0)) | flatten_dict(self.gemma_shapes(1))
        llm["embedder", "input_embedding"] = (self.vocabulary, self.widths[0])
        time = dict.fromkeys(("time_mlp_in", "time_mlp_out"), dense_shapes(width, width))
        if not self.is_pi05:
            time = {
                "state_proj": dense_shapes(self.action_size, width),
                "action_time_mlp_in": dense_shapes(2 * width, width),
                "action_time_mlp_out": dense_shapes(width, width),
            }
        return time | {
            "PaliGemma": {"img": self.siglip_shapes(), "llm": unflatten_dict(llm)},
            "action_in_proj": dense_shapes(self.action_size, width),
            "action_out_proj": dense_shapes(width, self.action_size),
        }

    def setup(self) -> None:
        self.pi0 = Leaves(self.shapes())

    def sample(self, state: jax.Array, noise: jax.Array, **observation: jax.Array) -> Outputs:
        w = self.pi0()
        prefix = read_observation(w, **observation)
        return {"actions": denoise(w, prefix, state, None, noise, self.num_steps)}

    def sample_guided(
        self,
        state: jax.Array,
        noise: jax.Array,
        target: jax.Array,
        target_weights: jax.Array,
        **observation: jax.Array,
    ) -> Outputs:
        w = self.pi0()
        prefix = read_observation(w, **observation)

        def towards_data(x: jax.Array, tau: float) -> jax.Array:
            return -velocity(w, prefix, state, None, x, jnp.float32(1 - tau))

        return {"actions": guided_flow(towards_data, noise, target, target_weights, self.num_steps)}

    def sample_corrected(
        self,
        state: jax.Array,
        noise: jax.Array,
        action_prefix: jax.Array,
        prefix_mask: jax.Array,
        delta_t: jax.Array,
        **observation: jax.Array,
    ) -> Outputs:
        assert self.wm is not None
        w = self.pi0()
        prefix = read_observation(w, **observation)
        future = self.wm.predict(prefix.hidden, state, action_prefix, prefix_mask, delta_t)
        actions = denoise(w, prefix, state, future["mu"], noise, self.num_steps)
        return {"actions": actions, "mu": future["mu"], "confidence": future["confidence"]}

    def draw_tokens(self, rng: np.random.Generator, shape: tuple[int, ...]) -> npt.NDArray[Any]:
        """They end with zeros, but not just where the mask does."""
        ids: npt.NDArray[Any] = rng.integers(0, self.vocabulary, shape) * first_rows(rng, shape)
        return ids.astype(np.int32)

    def inputs(self, entry: str, batch: int, time: int) -> dict[str, Input]:
        side = self.patch * self.patches_across
        ports = {
            "images": Input((batch, 3, side, side, 3), draw=views),
            "image_mask": Input((batch, 3), draw=any_rows),
            "tokens": Input((batch, self.max_token_len), draw=self.draw_tokens),
            "token_mask": Input((batch, self.max_token_len), draw=first_rows),
            "state": Input((batch, self.action_size)),
            "noise": Input((batch, self.action_horizon, self.action_size)),
        }
        if entry == "sample":
            return ports
        assert self.wm is not None
        module = self.wm.inputs("predict", batch, time)
        return ports | {name: module[name] for name in ("action_prefix", "prefix_mask", "delta_t")}

    def entries_to_cover(self) -> tuple[str, ...]:
        return ("sample_corrected",) if self.wm else ("sample",)

    def fan_in(self, path: tuple[str, ...], shape: tuple[int, ...]) -> int | None:
        if "layers" in path or "encoderblock" in path:
            shape = shape[1:]
        if path[-1] in ("kernel", "bias", "scale") or "llm" not in path:
            return super().fan_in(path, shape)
        return shape[-1] if "embedder" in path else shape[-2]

    def saved_settings(self) -> dict[str, object]:
        return {}

    def unsaved_settings(self) -> dict[str, object]:
        return {"num_steps": self.num_steps} | (self.wm.unsaved_settings() if self.wm else {})

    def save(self, weights: Tree, run: pathlib.Path, *, with_config: bool = True) -> pathlib.Path:
        tree, folder = weights["params"], run.resolve()
        if self.layout == "release":
            assert self.wm is not None
            self.wm.save({"params": tree["wm"]}, folder)
            folder /= "policy"
        if self.layout != "bundle":
            tree = tree["pi0"]
        if self.layout == "trainer":
            tree = unflatten_dict({(*k, "value"): v for k, v in flatten_dict(tree).items()})
        ocp.PyTreeCheckpointer().save(folder / "params", {"params": tree})
        return run


def views(rng: np.random.Generator, shape: tuple[int, ...]) -> npt.NDArray[Any]:
    """Some are black, as an absent camera's is."""
    is_lit = rng.random((*shape[:2], 1, 1, 1)) < 0.7
    return np.asarray(rng.integers(0, 256, shape, np.uint8) * is_lit)
