"""Whole networks through tracing, and what happens to a traced policy afterwards."""

import copy
import json
import shutil

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax
import orbax.checkpoint as ocp
import pytest
from flax import nnx
from judge import assert_says
from traced import assert_close, check_traced, operations

import motoric as package
from reference.judges import trace_brax
from reference.model import save_step
from reference.networks import FLAX_NETWORKS, NnxMlp, of_linen, stirred

GRAPH = "motoric_graph.json"
OBS = np.linspace(-1, 1, 10, dtype=np.float32).reshape(2, 5)
# What must be found, and so how many there are.
LAYERS = {
    "causal transformer": {"attention": 3, "layer_norm": 7, "gelu": 3, "exp": 0},
    "NNX MLP": {"layer_norm": 1, "leaky_relu": 1, "matmul": 3, "sum": 0},
    "NNX set attention": {"attention": 1, "silu": 1},
    "FiLM U-Net, 10 steps": {"scan": 0},
    "GRU over a history": {"scan": 1},
}


def linear(params, obs):
    return {"value": obs.sum(-1), "action": jnp.tanh(obs @ params["w"] + params["b"])}


def weights(seed=0):
    rng = np.random.default_rng(seed)
    return {"w": rng.normal(size=(5, 1)).astype(np.float32), "b": np.float32([seed])}


@pytest.fixture(scope="module")
def traced():
    return package.trace(linear, weights(), obs=OBS)


@pytest.fixture
def folder(traced, tmp_path):
    traced.save(tmp_path / "policy")
    return tmp_path / "policy"


@pytest.mark.parametrize("name", FLAX_NETWORKS)
def test_a_network_equals_jax_at_any_batch(motoric, name):
    function, params, _ = network = FLAX_NETWORKS[name]()
    found = check_traced(motoric, function, params, network.inputs(1), network.inputs(5, seed=1))
    assert {op: found.count(op) for op in LAYERS.get(name, {})} == LAYERS.get(name, {})


def test_braxs_own_networks_equal_jax(tmp_path):
    errors = trace_brax(tmp_path)
    assert len(errors) == 3
    assert max(errors.values()) < 2e-5, errors
    assert operations(tmp_path / "Brax PPO").count("silu") == 3


def test_linens_recurrent_layers(motoric):
    class Both(nn.Module):
        @nn.compact
        def __call__(self, x):
            return {"y": nn.Bidirectional(nn.RNN(nn.LSTMCell(4)), nn.RNN(nn.GRUCell(3)))(x)}

    network = of_linen(Both(), x=(6, 5))
    check_traced(motoric, network.function, network.params, network.inputs(2), network.inputs(3))


def test_it_is_an_ordinary_checkpoint_that_every_command_opens(motoric, examples, folder, tmp_path):
    restored = ocp.StandardCheckpointer().restore(folder, weights(1))
    assert_close(restored, weights(), 0)
    report = motoric.json("inspect", folder)
    assert (report["family"], [*report["entries"]["act"]["outputs"]]) == (
        "traced",
        ["action", "value"],
    )
    assert motoric.json("verify", folder)["proof"] == "holds"
    assert motoric.json("bench", folder, "--seconds", 0.01)["steps"] > 0
    assert (
        motoric.json("sim", folder, "--task", examples / "cartpole/robot.yaml", "--steps", 9)[
            "steps"
        ]
        == 9
    )
    (tmp_path / "file").mkdir()
    for name in ("copy", "file/copy.safetensors"):
        motoric("convert", folder, tmp_path / name)
        assert_close(motoric.run(tmp_path / name, {"obs": OBS}), linear(weights(), OBS))


def test_the_first_version_of_the_graph_file_opens(motoric, examples):
    fixture = examples.parent / "tests/fixtures/traced_v1"
    assert motoric.json("verify", fixture)["proof"] == "holds"


@pytest.mark.parametrize("where", ["an earlier step", "the run"])
def test_later_checkpoints_reuse_the_graph(motoric, traced, tmp_path, where):
    save_step(tmp_path, 100, weights(1))
    state = {"step": 7, "params": weights(2), "opt_state": optax.adam(1).init(weights())}
    save_step(tmp_path, 200, state)
    traced.save_graph(tmp_path) if where == "the run" else traced.save(tmp_path / "0")
    assert_close(motoric.run(tmp_path / "100", {"obs": OBS}), linear(weights(1), OBS))
    assert_close(motoric.run(tmp_path, {"obs": OBS}), linear(weights(2), OBS))
    notes = motoric("bench", tmp_path, "--seconds", 0.01).stderr
    assert_says(notes, "graph is taken from", "under params/", "proof is not checked")
    assert motoric.json("verify", tmp_path)["proof"] == "other_weights"
    motoric("convert", tmp_path / "100", tmp_path / "far/away/copy")
    assert_close(motoric.run(tmp_path / "far/away/copy", {"obs": OBS}), linear(weights(1), OBS))


def test_weights_that_are_saved_over_it_keep_the_graph(folder):
    package.save(folder, weights(3), overwrite=True)
    assert_close(package.open(folder).run(obs=OBS), linear(weights(3), OBS))


@pytest.mark.parametrize(
    ("tree", "message"),
    [
        ({"w": weights()["w"]}, "has no b"),
        (weights() | {"w": np.ones((6, 1))}, r"w of shape \[6, 1\], and not \[5, 1\]"),
        (weights() | {"w2": np.ones(3)}, "w2, for which the graph has no place"),
        ({"ema": weights(), "params": weights()}, "under each of ema, params; choose with"),
    ],
)
def test_a_changed_network_is_refused(traced, tmp_path, tree, message):
    traced.save_graph(tmp_path)
    package.save(tmp_path / "5", tree)
    with pytest.raises(package.Error, match=message):
        package.open(tmp_path)
    if "ema" in tree:
        assert_close(package.open(tmp_path, weights="ema").run(obs=OBS), linear(weights(), OBS))


def test_a_family_is_not_taken_in_the_place_of_a_graph_that_does_not_fit(
    traced, examples, tmp_path, caplog
):
    brax = package.load(examples / "cartpole/policy")
    traced.save(tmp_path / "policy_1")
    package.save(tmp_path / "policy_2", brax)
    assert package.open(tmp_path / "policy_2").family == "brax_ppo"
    assert "is passed over" in caplog.text
    traced.save_graph(tmp_path)
    with pytest.raises(package.Error, match="not the network"):
        package.open(tmp_path / "policy_2")


def test_a_later_nnx_state_is_found_as_orbax_saves_it(tmp_path):
    structure, state = nnx.split(NnxMlp(nnx.Rngs(0)))
    obs, later = np.ones((1, 48), np.float32), stirred(state)
    package.trace(lambda own, obs: nnx.merge(structure, own)(obs), state, obs=obs).save(
        tmp_path / "0"
    )
    for step, tree in ((1, later), (2, nnx.to_pure_dict(later))):
        found = package.open(save_step(tmp_path, step, tree)).run(obs=obs)
        assert_close(found, nnx.merge(structure, later)(obs))


def test_a_graph_that_computes_something_else_fails_its_proof(motoric, folder):
    (folder / GRAPH).write_text((folder / GRAPH).read_text().replace('"tanh"', '"sigmoid"'))
    assert "motoric seal" in motoric.error("bench", folder)
    motoric("seal", folder)
    for command in ("bench", "verify"):
        assert_says(motoric.error(command, folder), "proof fails", r"'action' is .* where JAX gave")


def leaves_of(node, path=()):
    children = (
        node.items()
        if isinstance(node, dict)
        else enumerate(node)
        if isinstance(node, list)
        else ()
    )
    yield from (found for key, child in children for found in leaves_of(child, (*path, key)))
    yield from [path] if path else []


def test_any_change_to_a_graph_file_is_an_error_or_harmless(examples, tmp_path):
    fixture = examples.parent / "tests/fixtures/traced_v1"
    package.save(tmp_path / "1", package.load(fixture))
    original, rng = json.loads((fixture / GRAPH).read_text()), np.random.default_rng(0)
    places = [path for path in leaves_of(original) if "values" not in path[:-1]]
    values = [0, 1, 2, 3, 7, -1, 2**40, 0.5, "batch", "3*batch", "sum", "scan", None, [], [0], {}]
    refused = 0
    for _ in range(1500):
        parent = document = copy.deepcopy(original)
        *above, last = places[rng.integers(len(places))]
        for key in above:
            parent = parent[key]
        parent[last] = values[rng.integers(len(values))]
        (tmp_path / GRAPH).write_text(json.dumps(document))
        try:
            package.open(tmp_path / "1")
        except package.Error as error:
            refused += GRAPH in str(error)
    assert refused > 1200


def test_a_graph_file_as_an_editor_saves_it_opens_and_a_newer_one_says_so(folder, tmp_path):
    text = shutil.move(folder / GRAPH, tmp_path / GRAPH).read_text()
    package.save(tmp_path / "1", weights())
    (tmp_path / GRAPH).write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    assert_close(package.open(tmp_path / "1").run(obs=OBS), linear(weights(), OBS))
    (tmp_path / GRAPH).write_text(text.replace('"version": 1', '"version": 2'))
    with pytest.raises(package.Error, match=r"version 2.*newer"):
        package.open(tmp_path / "1")


def unbounded(x):
    return jax.lax.while_loop(lambda y: y.sum() < 9, lambda y: y + 1, x)


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        (
            lambda x: jnp.fft.fft(x).real,
            r"test_trace.py:\d+: `\w+` cannot be traced: it has complex",
        ),
        (lambda x: jnp.linalg.cholesky(x.T @ x + jnp.eye(5)), r"test_trace.py:\d+: `cholesky`"),
        (lambda x: x.astype(int) << 2, "`shift_left`"),
        (lambda x: jax.pure_callback(np.sin, x, x), "calls Python"),
        (lambda x: jax.random.normal(jax.random.key(x[0, 0].astype(int))), "input called `noise`"),
        (unbounded, r"`while` cannot be traced: .* add a bound"),
        (lambda x: jnp.log(x), "'y' holds NaN"),
    ],
)
def test_what_cannot_be_traced_is_named_with_its_line(formula, message):
    with pytest.raises(package.Error, match=message):
        package.trace(lambda _, x: {"y": formula(x)}, {}, x=OBS)


def test_what_no_output_needs_is_no_obstacle(motoric):
    def function(_, x):
        jax.debug.print("{}", jnp.linalg.eigh(x.T @ x)[0][:0])
        return {"y": x + jax.random.uniform(jax.random.key(3), (5,))}

    check_traced(motoric, function, {}, {"x": OBS}, {"x": OBS[:1]})


def test_mistakes_in_the_call_are_named():
    with pytest.raises(package.Error, match="must return a dict"):
        package.trace(lambda _, x: x, {}, x=OBS)
    with pytest.raises(package.Error, match="give an example"):
        package.trace(linear, weights())
    with pytest.raises(package.Error, match="'key' is a random key"):
        package.trace(linear, weights(), key=jax.random.key(0))
    with pytest.raises(package.Error, match="the weight b is not finite"):
        package.trace(linear, weights() | {"b": np.float32([np.inf])}, obs=OBS)
    with pytest.raises(package.Error, match="give an example of floats"):
        package.trace(lambda _, x: {"next_x": x / 2}, {}, x=[[1, 2]])
    with pytest.raises(package.Error, match="carried to the input 'x'"):
        package.trace(lambda _, x: {"next_x": x[:, 1:]}, {}, x=OBS)


@pytest.mark.parametrize("shape", [(3,), (2, 3), ()])
def test_a_state_is_carried_and_may_be_a_tuple(tmp_path, shape):
    def function(_, carry, obs):
        return {"next_carry": (carry[0] + obs, carry[1] + 1), "action": carry[0] * carry[1]}

    ones = np.ones(shape, np.float32)
    package.trace(function, {}, carry=(ones, ones.astype(int)), obs=ones).save(tmp_path / "t")
    policy = package.open(tmp_path / "t")
    assert [*policy.entries["act"].inputs] == ["obs", "carry_0", "carry_1"]
    runner = policy.runner()
    for expected in (0, 2, 8):
        np.testing.assert_array_equal(
            runner.step(obs=2 * ones)["action"], expected * ones, strict=True
        )
    runner.reset()
    assert not runner.step(obs=ones)["action"].any()


def test_images_tokens_and_masks_keep_their_types(motoric):
    def function(params, image, tokens, is_there):
        return {"y": (image / 255).mean((1, 2)) + jnp.where(is_there, params["w"][tokens, 0], 0)}

    image = np.arange(2 * 4 * 4 * 3, dtype=np.uint8).reshape(2, 4, 4, 3)
    tokens = np.array([[0, 4, -1], [2, 9, 1]], np.int32)
    inputs = {"image": image, "tokens": tokens, "is_there": tokens != 2}
    check_traced(motoric, function, jax.device_put(weights()), inputs)


def test_narrow_arithmetic_and_captured_weights_are_announced(caplog):
    captured = jnp.ones((5, 1000), jnp.bfloat16) / 7
    package.trace(lambda _, x: {"y": x.astype(jnp.bfloat16) @ captured}, {}, x=OBS)
    assert_says(caplog.text, "computes in bfloat16", "5,000 values that are not in `params`")
