"""Each of JAX's primitives that can be traced, in the forms that programs use."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from jax import lax
from judge import few_examples
from traced import check_traced

PARAMS = {"w": np.random.default_rng(1).normal(size=(6, 6)).astype(np.float32) / 2}


def draw(batch, shape=(5, 6), seed=0):
    return {"x": np.random.default_rng(seed).normal(size=(batch, *shape)).astype(np.float32)}


def check_all(motoric, formulas, shape=(5, 6), *, is_free=True):
    """One function with an output for each, since most of the time goes on compiling."""

    def function(params, x):
        return {name: formula(x, params["w"]) for name, formula in formulas.items()}

    other = draw(4 if is_free else 2, shape, seed=1)
    return check_traced(motoric, function, PARAMS, draw(2, shape), other)


def index(x, count):
    """Whole numbers that depend on the input, some of them out of range."""
    return jnp.floor(x * count).astype(jnp.int32)


def test_elementwise_functions(motoric):
    plain = "sin cos tanh sinh cosh arctan arcsinh exp expm1 exp2 cbrt sign floor ceil round trunc"
    small = "tan arcsin arccos arctanh log1p"
    formulas = {name: lambda x, _, name=name: getattr(jnp, name)(2 * x) for name in plain.split()}
    formulas |= {
        name: lambda x, _, name=name: getattr(jnp, name)(jnp.sin(x) * 0.9) for name in small.split()
    }
    check_all(
        motoric,
        formulas
        | {
            "arccosh": lambda x, _: jnp.arccosh(1.1 + x * x),
            "erf": lambda x, _: jax.scipy.special.erf(2 * x) + 2 * jax.scipy.special.erfc(x),
            "powers": lambda x, _: (x * x + 1) ** x + x**5 + (x * x + 1) ** -2 + x**0,
            "atan2": lambda x, _: jnp.arctan2(x, x[:, ::-1]),
            "modulo": lambda x, _: (5 * x) % 1.5 + jnp.fmod(5 * x, 1.5),
            "away": lambda x, _: lax.round(jnp.floor(4 * x) / 2),
            "clamp": lambda x, _: lax.clamp(-0.5, x, 0.25) + jnp.hypot(x, 2),
            "not numbers": lambda x, _: (
                jnp.nan_to_num(jnp.sqrt(x)) + jnp.isfinite(1 / jnp.maximum(x, 0))
            ),
            "logic": lambda x, _: ((x > 0) ^ (x <= 1)) | (~(x >= -1) & (jnp.round(x) != -2)),
            "whole": lambda x, _: (
                index(x, 9) // 4 + 10 * (index(x, 9) % -3) + lax.div(index(x, 9), 2)
            ),
            "casts": lambda x, _: (
                (3 * x).astype(jnp.int8) + (200 * x).astype(jnp.uint8) * 1.0 + x.astype(bool)
            ),
        },
    )


def test_activations_become_one_operation_each(motoric):
    names = ["relu", "leaky_relu", "elu", "selu", "gelu", "silu", "softplus", "mish"]
    formulas = {name: lambda x, _, name=name: getattr(jax.nn, name)(x) for name in names}
    assert sorted(check_all(motoric, formulas)) == sorted(names)


def test_what_only_resembles_an_activation_is_kept(motoric):
    check_all(
        motoric,
        {
            "capped": lambda x, _: jnp.minimum(jax.nn.relu(1e5 * x), 7e4),
            "notched": lambda x, _: jnp.where(jnp.round(x) == 1, 0, jax.nn.relu(jnp.round(x))),
            "steeper": lambda x, _: jax.nn.leaky_relu(100 * x, 0.011),
            "others": lambda x, _: jax.nn.celu(x, 2) + jax.nn.hard_swish(x) + jax.nn.log_sigmoid(x),
        },
    )


def test_guards_tails_and_signed_zeros_are_kept(motoric):
    def positive(x):
        return jnp.round(jax.nn.relu(x))

    formulas = {
        "floor": lambda x, _: jnp.log(jnp.clip(x, 1e-8)),
        "guard": lambda x, _: (
            jnp.log(jax.nn.relu(x) + 1e-8) + jnp.log(jax.nn.softplus(50 * x) + 1e-8)
        ),
        "mended": lambda x, _: jax.nn.relu(jnp.nan_to_num(jnp.log(x))),
        "far notch": lambda x, _: jnp.where(jnp.abs(20 * x / 2 - 10) < 1, 0, jax.nn.relu(20 * x)),
        "tail": lambda x, _: jnp.log(jax.scipy.special.erfc(4 + x)),
        "heading": lambda x, _: jnp.arctan2(-positive(x), -positive(x[:, ::-1])),
        "unordered": lambda x, _: jnp.argsort(jnp.log(x)),
        "any": lambda x, _: (
            ~((x > 0) @ np.ones((6, 2), bool)) + 0.0 + ((x > 0) @ np.ones((6, 2), bool))
        ),
        "table": lambda x, _: jnp.interp(x, np.arange(-2.0, 3), np.arange(5.0) ** 2),
    }
    check_all(motoric, formulas)


def test_rows_that_mix_are_found_behind_weights_that_are_zero(caplog):
    import motoric

    def running_mean(params, obs):
        return {"y": np.tri(len(obs)) @ obs @ params["w"]}

    motoric.trace(running_mean, {"w": np.zeros((3, 2))}, obs=np.zeros((6, 3)))
    assert "no free batch axis" in caplog.text


def test_reductions(motoric):
    check_all(
        motoric,
        {
            "sums": lambda x, _: x.sum(1) + x.mean((1, 2))[:, None] + x.var(1) + x.prod(1),
            "extremes": lambda x, _: x.max(1) - x.min((1, 2))[:, None],
            "truths": lambda x, _: (x > 1).any(1) + 2.0 * (x > -1).all(1),
            "places": lambda x, _: x.argmax(1) + 10 * x.argmin(1),
            "running": lambda x, _: x.cumsum(1) + x.cumprod(2) + lax.cummax(x, 1, reverse=True),
            "softmax": lambda x, _: jax.nn.softmax(x, 1) + jax.nn.log_softmax(x),
            "sorted": lambda x, _: jnp.sort(x, 1) + jnp.argsort(jnp.round(x), 2),
            "best": lambda x, _: sum(lax.top_k(x, 3)),
            "median": lambda x, _: jnp.median(x, -1) + jnp.linalg.norm(x, axis=-1),
        },
    )


def test_rearranging(motoric):
    check_all(
        motoric,
        {
            "strided": lambda x, _: x[:, 1::2, ::-4],
            "odd stride": lambda x, _: x[:, ::2, 2::3],
            "padded": lambda x, _: lax.pad(x, 3.0, [(0, 0, 0), (2, -1, 1), (-2, 1, 0)]),
            "edges": lambda x, _: jnp.pad(x, [(0, 0), (1, 2), (2, 1)], "reflect"),
            "rolled": lambda x, _: jnp.roll(x, 2, 1) + jnp.tril(x),
            "repeated": lambda x, _: jnp.tile(x, (1, 2, 1)) + jnp.repeat(x, 2, 1),
            "stacked": lambda x, _: jnp.stack(jnp.unstack(x, axis=2)[::-1], 1),
            "joined": lambda x, _: jnp.concatenate([x[:, :0], x, jnp.ones_like(x)], 1)[:, 3:7],
            "rows": lambda x, w: (x.reshape(-1, 6) @ w).reshape(x.shape[0], 3, 10),
            "batch last": lambda x, _: x.T,
            "resized": lambda x, _: jax.image.resize(x, (x.shape[0], 8, 3), "bilinear"),
            "same": lambda x, _: x,
            "constant": lambda _, w: w.sum(),
        },
    )


def test_products(motoric):
    check_all(
        motoric,
        {
            "left": lambda x, w: jnp.einsum("ij,btj->bit", w, x),
            "vector": lambda x, w: x @ w[0],
            "two summed": lambda x, w: jnp.einsum("bti,tio->bo", x, w[:5, :, None] * w[0]),
            "own rows": lambda x, _: jnp.einsum("bti,bsi->bts", x, x * x),
            "outer": lambda x, _: jnp.einsum("bt,bi->bti", x[..., 0], x[:, 0]),
            "stack of weights": lambda x, w: jnp.einsum("bti,tio->bto", x, w[:5, :, None] * w[1]),
            "dots": lambda x, _: jnp.einsum("bti,bti->bt", x, jnp.cos(x)),
            "gradient": lambda x, w: jax.grad(lambda y: jnp.tanh(y @ w).sum())(x),
        },
    )


def test_indexing(motoric):
    def rows(x):
        return jnp.arange(x.shape[0])

    check_all(
        motoric,
        {
            "list": lambda x, _: x[:, :, np.array([5, 0, 0, -2])],
            "pairs": lambda x, _: x[:, np.array([[0], [4]]), np.array([1, 2, 5])],
            "table": lambda x, w: w[index(x[:, 0], 6)],
            "filled": lambda x, w: w.at[index(x[:, 0], 6), 2].get(mode="fill", fill_value=9),
            "along": lambda x, _: jnp.take_along_axis(x, x.argmax(1)[:, None], 1),
            "each row": lambda x, _: jax.vmap(lambda y: y[y[:, 0].argmax()])(x),
            "window": lambda x, _: jax.vmap(
                lambda y: lax.dynamic_slice(y, index(y[0, :2], 4), (2, 3))
            )(x),
            "set": lambda x, _: x.at[:, 1].set(7).at[:, 2:4, 0].set(x[:, 0, :2]),
            "added": lambda x, _: x.at[:, np.array([0, 3, 0])].add(x[:, 2:]),
            "scaled": lambda x, _: x.at[:, :, 1].multiply(3).at[:, 0].max(0.5).at[:, 4].min(0),
            "placed": lambda x, _: jax.vmap(lambda y: y.at[index(y[0, 0], 6)].set(y[1]))(x),
            "updated": lambda x, _: lax.dynamic_update_slice_in_dim(x, x[:, :2] * 2, 2, 1),
        },
    )
    check_all(motoric, {"by row": lambda x, _: x[rows(x), x[..., 0].argmax(1)]})


def test_a_function_that_asks_for_the_number_of_rows_still_has_a_free_batch(motoric):
    check_all(motoric, {"y": lambda x, w: x.reshape(len(x), -1)[:, :6] @ w})
    check_all(motoric, {"y": lambda x, _: x / len(x)}, is_free=False)


def test_channels_that_are_repeated_are_multiplied_once(motoric):
    def joined(x, w):
        rows = [jnp.broadcast_to(y, x.shape) for y in (x[:, :1], w[0])]
        return jnp.concatenate([rows[0], x, rows[1], -x], -1)

    def convolve(x, w, size, padding):
        kernel = jnp.sin(w[0, 0] * np.arange(size * 24 * 3)).reshape(size, 24, 3)
        layout = ("NWC", "WIO", "NWC")
        return lax.conv_general_dilated(
            joined(x, w), kernel, (1,), [padding], dimension_numbers=layout
        )

    cases = [(3, (1, 1)), (4, (3, 0)), (2, (0, 0)), (7, (3, 3)), (3, (4, 2))]
    formulas = {str(case): lambda x, w, case=case: convolve(x, w, *case) for case in cases}
    dense = {"dense": lambda x, w: joined(x, w) @ jnp.tile(w, (4, 1))}
    assert check_all(motoric, dense).count("matmul") == 3
    check_all(motoric, formulas)


def test_what_needs_the_whole_batch_keeps_its_size(motoric, caplog):
    formulas = {
        "centred": lambda x, _: x - x.mean(0),
        "window": lambda x, _: lax.dynamic_slice(x, index(x[0, 0, :3], 3), (1, 2, 3)),
        "updated": lambda x, _: lax.dynamic_update_slice(
            x, x[:1, :2, :3] * 2, index(x[0, 0, :3], 3)
        ),
    }
    check_all(motoric, formulas, is_free=False)
    assert "no free batch axis" in caplog.text
    check_all(motoric, {"mixed": lambda x, _: x.reshape(30, -1).T}, is_free=False)


def test_loops_and_branches(motoric):
    def over_time(x, w, **options):
        def step(h, now):
            h = jnp.tanh(h @ w + now + x[:, 0])
            return h, 2 * h

        return lax.scan(step, x[:, 1], x.swapaxes(0, 1), **options)

    def settle(y, w, most):
        def goes_on(state):
            return (state[0] < most) & (jnp.abs(state[1]).max() > 0.3)

        return sum(lax.while_loop(goes_on, lambda s: (s[0] + 1, 0.9 * s[1]), (0, y + w[0])))

    @jax.custom_vjp
    def straight(x):
        return jnp.round(x)

    straight.defvjp(lambda x: (straight(x), None), lambda _, d: (d,))
    check_all(
        motoric,
        {
            "last": lambda x, w: over_time(x, w)[0],
            "backwards": lambda x, w: over_time(x, w, reverse=True)[1],
            "nested": lambda x, w: lax.fori_loop(
                0, 40, lambda i, y: y / 2 + over_time(x, w)[0] * i, x[:, 0]
            ),
            "inner": lambda x, w: lax.scan(
                lambda c, y: (c + over_time(x + y[:, None], w)[0], None), x[:, 0], x.swapaxes(0, 1)
            )[0],
            "layers": lambda x, w: lax.scan(lambda y, row: (jnp.sin(y * row), y), x, w)[1],
            "each branch": lambda x, _: jax.vmap(
                lambda y: lax.cond(y[0, 0] > 0, jnp.sin, jnp.cos, y)
            )(x),
            "of weights": lambda x, w: lax.switch(
                index(w[0, 0], 5), [jnp.sin, jnp.cos, jnp.abs], x
            ),
            "calls": lambda x, _: jax.jit(jax.checkpoint(lambda y: straight(3 * y)))(x),
            "counted": lambda x, _: lax.while_loop(
                lambda s: s[0] < 3, lambda s: (s[0] + 1, s[1] ** 2), (0, jnp.sin(x))
            )[1],
            "each while": lambda x, w: jax.vmap(lambda y: settle(y, w, 20))(x),
        },
    )
    whole = {
        "branch": lambda x, _: lax.cond(x.sum() > 0, jnp.log1p, jnp.exp, x * x),
        "short while": lambda x, w: settle(x, w, 5),
        "long while": lambda x, w: settle(x, w, 100),
    }
    check_all(motoric, whole, is_free=False)


def test_attention_is_found_however_it_is_written(motoric):
    def heads(x, count=2):
        return x.reshape(*x.shape[:2], count, -1)

    def by_hand(x, w):
        scores = (x @ w) @ x.swapaxes(1, 2) / 6**0.5
        return jax.nn.softmax(jnp.where(np.tri(5) > 0, scores, -jnp.inf)) @ x

    attend = jax.nn.dot_product_attention
    found = check_all(
        motoric,
        {
            "by hand": by_hand,
            "causal": lambda x, w: attend(heads(x @ w), heads(x), heads(x), is_causal=True),
            "shared keys": lambda x, _: attend(
                heads(x), heads(x[..., :3], 1), heads(x[..., 3:], 1), is_causal=True
            ),
            "hidden keys": lambda x, _: attend(
                heads(x), heads(x), heads(-x), mask=x[:, None, None, :, 0] > 0
            ),
        },
    )
    assert (found.count("attention"), found.count("exp")) == (4, 0)
    check_all(
        motoric,
        {
            "biased": lambda x, w: attend(heads(x), heads(x), heads(x), bias=w[None, None, :5, :5]),
            "banded": lambda x, _: attend(heads(x), heads(x), heads(x), local_window_size=(1, 0)),
        },
    )


@few_examples
@given(data=st.data())
def test_convolutions_and_pools(motoric, data):
    rank = data.draw(st.integers(1, 3))

    def each(least, most):
        return data.draw(st.tuples(*[st.integers(least, most)] * rank))

    def convolution():
        window, strides, gaps = each(1, 3), each(1, 2), each(1, 2)
        padding = list(zip(each(-1, 3), each(0, 2), strict=True))
        groups, factors = data.draw(st.sampled_from([1, 1, 2, 4])), each(1, 3)
        strides, gaps = data.draw(st.sampled_from([(strides, gaps), ((1,) * rank,) * 2]))
        factors = data.draw(st.sampled_from([factors, None]))
        kernel = np.random.default_rng(0).normal(size=(8, 4 // groups, *window)).astype(np.float32)
        return lambda x, w: lax.conv_general_dilated(
            x, kernel * w[0, 0], strides, padding, factors, gaps, feature_group_count=groups
        )

    def pool(start, op):
        shapes = [(1, 1, *sizes) for sizes in (each(1, 3), each(1, 3))]
        padding = data.draw(st.sampled_from(["SAME", "VALID"]))
        return lambda x, _: lax.reduce_window(x, start, op, *shapes, padding)

    formulas = {f"convolution {i}": convolution() for i in range(3)}
    formulas |= {
        "max": pool(-np.inf, lax.max),
        "min": pool(np.inf, lax.min),
        "sum": pool(0.0, lax.add),
    }
    check_all(motoric, formulas, (4, *each(6, 7)))


def _layer_norm(x, _):
    return (x - x.mean(-1, keepdims=True)) / jnp.sqrt(x.var(-1, keepdims=True) + 0.01)


# Each takes [batch, 6, 6] to the same, and keeps its values moderate.
STEPS = {
    "dense": lambda x, w: x @ w + w[0],
    "tanh": lambda x, _: jnp.tanh(x),
    "gelu": lambda x, _: jax.nn.gelu(x),
    "elu": lambda x, _: jax.nn.elu(x),
    "turn": lambda x, _: x.swapaxes(1, 2),
    "shuffle": lambda x, _: x.reshape(-1, 2, 3, 6).swapaxes(1, 2).reshape(x.shape),
    "flat": lambda x, w: (x.reshape(-1, 36) * w.ravel()).reshape(x.shape),
    "split": lambda x, w: (x.reshape(-1, 6, 2, 3) + w[0].reshape(2, 3)).reshape(x.shape),
    "spread": lambda x, _: jnp.broadcast_to(x[:, 2:3], x.shape),
    "repeat": lambda x, _: jnp.repeat(x[..., :3], 2, -1),
    "join": lambda x, _: jnp.concatenate([x[:, 4:], jnp.ones_like(x[:, :1]), x[:, :3]], 1),
    "norm": _layer_norm,
    "scale": lambda x, w: x * w[1] - w[2],
    "softmax": lambda x, _: jax.nn.softmax(x),
    "mix": lambda x, _: x @ x.swapaxes(1, 2) / 6,
    "attend": lambda x, w: jax.nn.softmax(x @ w @ x.swapaxes(1, 2) / 6) @ x,
    "pool": lambda x, _: x - x.max(1, keepdims=True) / 2,
    "convolve": lambda x, w: lax.conv(x, jnp.stack([w, w.T, -w], -1) / 2, (1,), "SAME"),
    "scan": lambda x, w: lax.scan(
        lambda h, y: (jnp.sin(h @ w + y),) * 2, x[:, 0], x.swapaxes(0, 1)
    )[1].swapaxes(0, 1),
    "set": lambda x, _: x.at[:, 1].set(x[..., 4]),
}


@settings(few_examples, max_examples=30)
@given(st.lists(st.tuples(st.sampled_from(list(STEPS)), st.integers(0, 5)), min_size=2, max_size=9))
def test_random_compositions(motoric, steps):
    def network(x, w):
        earlier = [x]
        for name, skip in steps:
            y = STEPS[name](earlier[-1], w)
            earlier.append((y + earlier[-skip]) / 2 if 0 < skip < min(3, len(earlier)) else y)
        return earlier[-1]

    check_all(motoric, {"y": network}, (6, 6))


@pytest.mark.parametrize("dtype", [np.int8, np.int32])
def test_a_whole_number_that_overflows_is_an_error(tmp_path, dtype):
    import motoric

    motoric.trace(lambda _, x: {"y": x * x}, {}, x=np.ones((1, 2), dtype)).save(tmp_path / "t")
    policy = motoric.open(tmp_path / "t")
    assert policy.run(x=[[11, -3]])["y"].tolist() == [[121, 9]]
    with pytest.raises(motoric.Error, match="overflowed"):
        policy.run(x=[[12 if dtype == np.int8 else 4097, 0]])
    with pytest.raises(motoric.Error, match="whole numbers"):
        policy.run(x=[[0.5, 0]])
