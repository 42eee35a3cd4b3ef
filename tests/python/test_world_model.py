"""The world model, its planner and its controller compute what the Flax model does."""

import collections
import functools
import pathlib
import tempfile

import jax
import numpy as np
import pytest
from hypothesis import given, note, settings
from hypothesis import strategies as st
from judge import check, check_every_entry, few_examples, jit, saved
from small_world_models import ARM, BLIND, QUADRUPED

from reference.model import random_inputs, random_weights, set_flags
from reference.world_model.blocks import Stack
from reference.world_model.encoder import Hidden
from reference.world_model.network import WorldModel
from reference.world_model.planner import Planner
from reference.world_model.sensors import Cameras, HeightMap

widths = st.sampled_from([3, 8, 16, 17, 32]) | st.integers(2, 40)
hidden_widths = st.lists(widths, max_size=2).map(tuple)


@st.composite
def height_maps(draw):
    depth = draw(st.integers(1, 3))
    return HeightMap(
        length=draw(st.integers(1, 22)),
        width=draw(st.integers(1, 16)),
        features=tuple(draw(widths) for _ in range(depth)),
        strides=tuple(draw(st.integers(1, 3)) for _ in range(depth)),
        kernel_size=draw(st.integers(1, 5)),
        projection_widths=draw(hidden_widths),
    )


cameras = st.builds(
    Cameras,
    number=st.integers(1, 3),
    image_size=st.tuples(st.integers(1, 70), st.integers(1, 70)),
    widths=st.tuples(widths, widths, widths, widths),
    share_trunk=st.booleans(),
    image_norm=st.sampled_from(["imagenet", "unit"]),
    feature_norm=st.sampled_from(["none", "layernorm"]),
    concat_order=st.sampled_from(["images_first", "proprio_first"]),
)


@st.composite
def models(draw, sensors):
    width = draw(st.sampled_from([6, 12, 15, 16, 24, 34, 64]))
    stacks = st.builds(
        Stack,
        layers=st.integers(1, 2),
        heads=st.sampled_from([n for n in range(1, 9) if width % n == 0]),
        mask=st.sampled_from(["causal", "none"]),
        mlp_factor=st.integers(1, 4),
    )
    return WorldModel(
        sensor=draw(sensors),
        proprio_size=draw(st.integers(1, 36)),
        action_size=draw(st.integers(1, 13)),
        command_size=draw(st.sampled_from([3, 0, 1, 0])),
        history=draw(st.integers(1, 26)),
        horizon=draw(st.integers(1, 26)),
        width=width,
        hidden=Hidden(*(draw(hidden_widths) for _ in Hidden._fields)),
        stacks=tuple(draw(stacks) for _ in range(4)),
    )


@st.composite
def planners(draw, horizon):
    mixture = Planner(draw(st.integers(10, 60)), draw(st.sampled_from([0.1, 0.35, 0.7, 1.0])))
    return mixture._replace(
        iterations=draw(st.integers(1, 4)),
        num_elites=draw(st.integers(1, mixture.num_samples + mixture.num_priors)),
        init_std=draw(st.sampled_from([2.0, 0.3])),
        min_std=draw(st.sampled_from([0.05, 0.6])),
        base_act_std=draw(st.sampled_from([0.2, 1.0])),
        temperature=draw(st.sampled_from([0.25, 3.0])),
        momentum=draw(st.sampled_from([0.0, 0.3])),
        discount=draw(st.sampled_from([0.99, 0.6, 1.0])),
        delay=draw(st.integers(1, horizon)),
        warm_start=draw(st.sampled_from(["tail", "shifted"])),
    )


def clear_planner(model, weights):
    """A function that completes the inputs of `plan`, and returns them with the plan in float64.

    It draws noise until the last elite is well clear of the next candidate in every iteration, so
    that float32 must choose the same ones.
    """
    search = jit(functools.partial(model.apply, method="search"))
    elites, seeds = model.planner.num_elites, iter(range(200))

    def plan(given, batch):
        for seed in seeds:
            inputs = random_inputs(model, "plan", batch, seed=seed) | given
            with jax.enable_x64():
                wide = jax.tree.map(np.float64, (weights, inputs))
                outputs, returns = jax.device_get(search(wide[0], **wide[1]))
            gaps = np.diff(np.sort(-returns))[..., elites - 1 : elites]
            if (gaps > 2e-5 * (1 + np.abs(returns).max())).all():
                return inputs, outputs
        pytest.fail("every draw of the noise gave a near tie")

    return plan


def assert_same_plan(got, want):
    """Each iteration feeds on the last one's rounding errors, hence the wider tolerance."""
    assert got.keys() == want.keys()
    for name in want:
        np.testing.assert_allclose(got[name], want[name], rtol=1e-4, atol=1e-4, err_msg=name)


@pytest.mark.parametrize(
    "sensors", [height_maps(), st.none(), cameras], ids=["quadruped", "blind", "manipulation"]
)
@settings(few_examples, max_examples=3)
@given(data=st.data())
def test_encode_and_predict_agree_with_flax(motoric, sensors, data):
    check_every_entry(motoric, data.draw(models(sensors)), data, ["encode", "predict"])


@settings(few_examples, max_examples=5)
@given(model=models(st.none() | height_maps()), data=st.data())
def test_plan_agrees_with_flax(motoric, model, data):
    model = model.clone(planner=data.draw(planners(model.horizon)))
    note(repr(model))
    flags = [*set_flags(model.unsaved_settings()), "--threads", data.draw(st.integers(1, 3))]
    with tempfile.TemporaryDirectory() as run:
        world = saved(model, pathlib.Path(run))
        inputs, plan = clear_planner(model, world.weights)({}, data.draw(st.integers(1, 3)))
        assert_same_plan(motoric.run(world.path, inputs, "--entry", "plan", *flags), plan)


@pytest.mark.parametrize(
    "sensor",
    [
        ARM.sensor._replace(share_trunk=False),
        Cameras(
            2, (115, 73), image_norm="unit", feature_norm="layernorm", concat_order="proprio_first"
        ),
    ],
    ids=["a trunk for each", "full widths on odd sizes"],
)
def test_cameras_agree_with_flax(motoric, sensor, tmp_path):
    model = ARM.clone(sensor=sensor, command_size=2)
    arm = saved(model, tmp_path)
    check(motoric, model, arm.path, arm.weights, "predict", random_inputs(model, "predict", 1, 3))


def test_more_than_ten_layers_run_in_numeric_order(motoric, tmp_path):
    stacks = *BLIND.stacks[:3], Stack(11, 1, "none", 1)
    model = BLIND.clone(stacks=stacks, hidden=Hidden(act_proj=(7,) * 11))
    deep = saved(model, tmp_path)
    check(motoric, model, deep.path, deep.weights, "predict", random_inputs(model, "predict"))


def test_of_equal_returns_the_first_candidates_are_kept(motoric, tmp_path):
    # In float64, 100 · 0.29 is just under 29.
    model = BLIND.clone(planner=Planner(100, 0.29, iterations=1, num_elites=5))
    weights = random_weights(model)
    for head in "reward_dec", "value_dec":
        weights["params"][head]["output_layer"]["kernel"][:] = 0
    inputs = random_inputs(model, "plan") | {"prev_mean": np.zeros((1, 4, 3), np.float32)}
    assert inputs["policy_noise"].shape[1] == 28
    flags = ["--entry", "plan", *set_flags(model.unsaved_settings())]
    plan = motoric.run(model.save(weights, tmp_path), inputs, *flags)
    first = model.planner.init_std * inputs["sample_noise"][:, 0, :5]
    np.testing.assert_allclose(plan["actions"], first.mean(axis=1), atol=1e-5)
    np.testing.assert_allclose(plan["std"], first.std(axis=1), atol=1e-5)


class Controller:
    """The original's: it holds the last H + 1 pairs of an observation and the action before it."""

    def __init__(self, model, weights):
        self.model, self.plan = model, clear_planner(model, weights)
        self.pairs = collections.deque(maxlen=model.history + 1)
        self.last_plan = np.zeros((1, model.horizon, model.action_size))

    def step(self, sensed):
        """Returns the inputs of `plan`, whose noise it drew, and the action."""
        pair = sensed["proprio_obs_hist"][:, -1], self.last_plan[:, 0]
        self.pairs.extend([pair] * (1 if self.pairs else self.pairs.maxlen))
        proprio, actions = (np.stack(column, axis=1) for column in zip(*self.pairs, strict=True))
        known = sensed | {
            "proprio_obs_hist": proprio,
            "acts_hist": actions[:, 1:],
            "prev_mean": self.last_plan,
        }
        if "fut_cmds" in sensed:
            known["fut_cmds"] = sensed["fut_cmds"][:, :1].repeat(self.model.horizon + 1, axis=1)
        inputs, outputs = self.plan(known, batch=1)
        self.last_plan = outputs["actions"]
        return inputs, self.last_plan[:, 0]


def inputs_of_act(plan_inputs):
    """What a robot gives `act` at the moment that `plan_inputs` describe."""
    inputs = {name: plan_inputs[name] for name in ("policy_noise", "sample_noise")}
    parts = [plan_inputs["proprio_obs_hist"][:, -1]]
    if (extero := plan_inputs.get("extero_obs")) is not None:
        if extero.dtype == np.uint8:
            inputs["images"] = extero
        else:
            parts.append(extero)
    if "fut_cmds" in plan_inputs:
        parts.append(plan_inputs["fut_cmds"][:, 0])
    return inputs | {"obs": np.hstack(parts)}


def carried(outputs):
    return {k.removeprefix("next_"): v for k, v in outputs.items() if k.startswith("next_")}


@pytest.mark.parametrize(
    "model",
    [
        QUADRUPED,
        BLIND.clone(planner=BLIND.planner._replace(warm_start="shifted", delay=2)),
        ARM,
    ],
    ids=["quadruped", "blind, shifted", "manipulation"],
)
def test_chained_calls_of_act_are_the_originals_controller(motoric, model, tmp_path):
    world = saved(model, tmp_path)
    controller, state = Controller(model, world.weights), {}
    for step in range(model.history + 3):
        sensed = random_inputs(model, "predict", seed=step)
        del sensed["fut_acts"]
        inputs, action = controller.step(sensed)
        outputs = motoric.run(
            world.path, inputs_of_act(inputs) | state, *set_flags(model.unsaved_settings())
        )
        state = carried(outputs)
        expected = {
            "action": action,
            "next_proprio_history": inputs["proprio_obs_hist"][:, 1:],
            "next_action_history": np.hstack([inputs["acts_hist"][:, 1:], action[:, None]]),
            "next_last_plan": controller.last_plan,
            "next_started": [1],
        }
        assert_same_plan(outputs, expected)


def test_a_zero_state_resets_one_robot_of_a_batch(motoric, tmp_path):
    world, flags = saved(BLIND, tmp_path), set_flags(BLIND.unsaved_settings())
    first, second = (inputs_of_act(random_inputs(BLIND, "plan", 2, seed=seed)) for seed in (0, 1))
    state = carried(motoric.run(world.path, first, *flags))
    fresh = motoric.run(world.path, second, *flags)["action"]
    running = motoric.run(world.path, second | state, *flags)["action"]
    for array in state.values():
        array[0] = 0
    mixed = motoric.run(world.path, second | state, *flags)["action"]
    np.testing.assert_array_equal(mixed, [fresh[0], running[1]])
    assert (fresh != running).all()


def test_act_draws_the_noise_that_it_is_not_given_and_repeats_it(motoric, tmp_path):
    world, flags = saved(BLIND, tmp_path), set_flags(BLIND.unsaved_settings())
    inputs = inputs_of_act(random_inputs(BLIND, "plan"))
    silent = {name: x if name == "obs" else 0 * x for name, x in inputs.items()}
    drawn, again = (motoric.run(world.path, {"obs": inputs["obs"]}, *flags) for _ in range(2))
    np.testing.assert_array_equal(drawn["action"], again["action"])
    assert (drawn["action"] != motoric.run(world.path, silent, *flags)["action"]).all()
