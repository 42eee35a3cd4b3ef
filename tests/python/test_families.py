"""`motoric run` computes what the Flax models do, at random sizes and settings."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from judge import assert_agrees, check, check_every_entry, few_examples

from reference.brax_ppo import BraxPPO
from reference.mlp_ppo import MlpPPO
from reference.model import ACTIVATIONS, random_inputs, random_weights
from reference.recurrent_ppo import RecurrentPPO
from reference.residual_ppo import ResidualPPO

# Around the widths of vectors and of the kernels' panels, and between them.
sizes = st.sampled_from([1, 3, 8, 15, 16, 17, 33, 64, 65]) | st.integers(1, 150)
towers = st.lists(sizes, max_size=5).map(tuple)
DEEP = (9, 17, 17, 17, 6, 33, 8, 21, 21, 5, 12, 19, 7)  # As text, 10 sorts before 2.
SMALL = {"observation_size": 6, "action_size": 3}


@st.composite
def brax_models(draw, distribution):
    keys = ["state", "privileged_state", "depth"]
    return BraxPPO(
        observation_size=draw(sizes | st.tuples(*(st.tuples(st.just(k), sizes) for k in keys))),
        action_size=draw(sizes),
        policy_widths=draw(towers.filter(lambda widths: widths or distribution != "normal")),
        value_widths=draw(towers),
        distribution=distribution,
        state_dependent_std=draw(st.booleans()),
        quantiles=draw(st.none() | sizes),
        version=draw(st.sampled_from(["0.14", "0.12.3", "0.12.1"])),
        activation=draw(st.sampled_from(list(ACTIVATIONS))),
        normalize_observations=not draw(st.booleans()),
        policy_obs_key=draw(st.sampled_from(keys)),
        value_obs_key=draw(st.sampled_from(keys)),
        noise_std_type=draw(st.sampled_from(["scalar", "log"])),
        mean_clip_scale=draw(st.sampled_from([None, 0.5, 3.0])),
    )


@st.composite
def groups(draw, size):
    """Ranges of features that do not overlap, in any order."""
    edges = sorted(draw(st.sets(st.integers(0, size), min_size=2, max_size=6)))
    return tuple(draw(st.permutations(list(zip(edges[::2], edges[1::2], strict=False)))))


@st.composite
def musclemimic_models(draw, family, **own):
    observation_size = draw(sizes)
    return family(
        observation_size=observation_size,
        action_size=draw(sizes),
        actor_widths=draw(towers),
        critic_widths=draw(towers),
        use_layernorm=not draw(st.booleans()),
        optimizer=draw(st.sampled_from([None, None, "adamw", "muon"])),
        activation=draw(st.sampled_from([name for name in ACTIVATIONS if name != "mish"])),
        layernorm_eps=draw(st.sampled_from([1e-5, 1e-6, 0.03])),
        actor_obs_ind=draw(st.none() | groups(observation_size)),
        critic_obs_ind=draw(st.none() | groups(observation_size)),
        **{name: draw(strategy) for name, strategy in own.items()},
    )


@st.composite
def recurrent_models(draw):
    own = {"embedding_size": sizes, "hidden_size": sizes, "rnn_input_activation": st.booleans()}
    model = draw(musclemimic_models(RecurrentPPO, **own))
    if draw(st.booleans()):
        return model.clone(rnn_skip=True, embedding_size=model.hidden_size)
    return model


FAMILIES = {
    "brax_tanh_normal": brax_models("tanh_normal"),
    "brax_normal": brax_models("normal"),
    "mlp": musclemimic_models(MlpPPO),
    "residual": musclemimic_models(ResidualPPO, gated=st.booleans()),
    "recurrent": recurrent_models(),
}


@pytest.mark.parametrize("family", FAMILIES)
@few_examples
@given(data=st.data())
def test_every_entry_agrees_with_flax(motoric, family, data):
    check_every_entry(motoric, data.draw(FAMILIES[family]), data)


def check_all_entries(motoric, model, run, batch=3):
    weights = random_weights(model)
    checkpoint = model.save(weights, run)
    for entry in model.entries:
        check(motoric, model, checkpoint, weights, entry, random_inputs(model, entry, batch, 4))


@pytest.mark.parametrize(
    "model",
    [
        BraxPPO(**SMALL, policy_widths=DEEP, value_widths=DEEP),
        MlpPPO(**SMALL, actor_widths=DEEP, critic_widths=DEEP, optimizer=None),
        ResidualPPO(**SMALL, actor_widths=2 * DEEP, critic_widths=(), optimizer=None),
        RecurrentPPO(
            **SMALL,
            embedding_size=5,
            hidden_size=9,
            actor_widths=DEEP,
            critic_widths=DEEP,
            optimizer=None,
        ),
    ],
    ids=lambda model: model.family,
)
def test_more_than_ten_layers_run_in_numeric_order(motoric, model, tmp_path):
    check_all_entries(motoric, model, tmp_path)


@pytest.mark.parametrize("state_dependent", [False, True])
@pytest.mark.parametrize("std_type", ["scalar", "log"])
def test_each_kind_of_spread_scales_the_noise(motoric, std_type, state_dependent, tmp_path):
    model = BraxPPO(
        **SMALL,
        policy_widths=(9,),
        value_widths=(),
        distribution="normal",
        noise_std_type=std_type,
        state_dependent_std=state_dependent,
    )
    check_all_entries(motoric, model, tmp_path)


def test_the_quadruped_size_agrees_on_a_large_batch(motoric, tmp_path):
    check_all_entries(motoric, BraxPPO(), tmp_path, batch=301)


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_set_overrides_the_saved_activation_far_into_its_tails(motoric, activation, tmp_path):
    saved = BraxPPO(**SMALL, policy_widths=(), value_widths=(20,), activation="relu")
    weights = random_weights(saved)
    inputs = {"obs": random_inputs(saved, "value", 8)["obs"] * np.logspace(-3, 2, 8)[:, None]}
    inputs["obs"] = inputs["obs"].astype(np.float32)
    model = saved.clone(activation=activation)
    checkpoint = saved.save(weights, tmp_path)
    check(motoric, model, checkpoint, weights, "value", inputs, "--set", f"activation={activation}")


def test_features_that_never_varied_keep_their_precision(motoric, small, tmp_path):
    """Such a feature is multiplied by up to 10⁴, so its mean must be subtracted first."""
    mean = np.float32([30, -7, 100, 0, 1, 2, 3])
    variance = np.float32([0, 3e-8, 1e-6, 0, 1, 1, 1])
    statistics = {"mean": mean, "var": variance, "count": np.float32(4e7)}
    weights = small.weights | {"run_stats": {"RunningMeanStd_0": statistics}}
    inputs = {"obs": mean + np.float32(2e-4) * random_inputs(small.model, "value", 5)["obs"]}
    outputs = motoric.run(small.model.save(weights, tmp_path), inputs)

    # With mean 0 the judge's tolerance is not widened by the very sensitivity under test.
    statistics["mean"], inputs["obs"] = 0 * mean, inputs["obs"] - mean
    assert_agrees(outputs, small.model, "act", weights, inputs)


def test_the_judge_notices_a_slightly_wrong_epsilon(motoric, small):
    inputs = random_inputs(small.model, "act", batch=4)
    outputs = motoric.run(small.path, inputs, "--set", "layernorm_eps=1e-3")
    with pytest.raises(AssertionError, match="Not equal to tolerance"):
        assert_agrees(outputs, small.model, "act", small.weights, inputs)
