"""Judges motoric's outputs against Flax, and its messages against patterns."""

import dataclasses
import functools
import itertools
import pathlib
import re
import tempfile

import jax
import numpy as np
from hypothesis import HealthCheck, Phase, note, settings
from hypothesis import strategies as st

from reference.model import Model, Tree, entry_function, random_inputs, random_weights, set_flags

jax.config.update("jax_disable_most_optimizations", True)  # Each function runs only a few times.
# XLA's older code generator takes half as long.
jit = functools.partial(jax.jit, compiler_options={"xla_cpu_use_fusion_emitters": False})

# The same examples on every run, and no clock: JAX compiles inside an example.
settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")

# Shrinking would compile hundreds of models.
few_examples = settings(max_examples=12, phases=[Phase.generate])


@dataclasses.dataclass(frozen=True)
class Saved:
    model: Model
    weights: Tree
    path: pathlib.Path


def assert_agrees(outputs, model, entry, weights, inputs, *more_outputs):
    """Compares with Flax in float64.

    The tolerance is 2e-5, plus ten times as far as the result moves when the weights move by
    float32's rounding error: a narrow layer norm can magnify that a thousandfold.
    """
    rng = np.random.default_rng(0)
    function = jit(entry_function(model, entry))

    def evaluate(jitter):
        jittered = jax.tree.map(lambda x: x * (1 + jitter * rng.normal(size=x.shape)), weights)
        with jax.enable_x64():
            wide_inputs = {name: array.astype(np.float64) for name, array in inputs.items()}
            return jax.device_get(function(jittered, wide_inputs))

    expected, *nearby = (evaluate(jitter) for jitter in (0, 2**-24, 2**-24, 2**-24))
    for found, (name, want) in itertools.product((outputs, *more_outputs), expected.items()):
        assert found.keys() == expected.keys()
        assert (found[name].dtype, found[name].shape) == (np.float32, want.shape)
        sensitivity = max(np.abs(other[name] - want).max() for other in nearby)
        np.testing.assert_allclose(
            found[name], want, rtol=1e-5, atol=2e-5 + 10 * sensitivity, err_msg=f"{entry}: {name}"
        )


def check(motoric, model, checkpoint, weights, entry, inputs, *flags):
    """Both `run` and `export`."""
    call = checkpoint, inputs, "--entry", entry, *set_flags(model.unsaved_settings()), *flags
    assert_agrees(motoric.run(*call), model, entry, weights, inputs, motoric.run_export(*call))


def assert_says(message, *patterns):
    for pattern in patterns:
        assert re.search(pattern, message, re.IGNORECASE), f"no {pattern!r} in: {message}"


def check_every_entry(motoric, model, data, entries=None):
    """On weights, batch sizes, threads and optional inputs that Hypothesis draws from `data`."""
    note(repr(model))
    weights = random_weights(model, seed=data.draw(st.integers(0, 999)))
    with_config = data.draw(st.booleans())
    flags = [] if with_config else set_flags(model.saved_settings())
    flags += ["--threads", data.draw(st.integers(1, 3))]
    with tempfile.TemporaryDirectory() as run:
        checkpoint = model.save(weights, pathlib.Path(run), with_config=with_config)
        for entry in entries or model.entries:
            batch, time = data.draw(st.integers(1, 20)), data.draw(st.integers(1, 6))
            ports = model.inputs(entry, batch, time)
            inputs = {
                name: array
                for name, array in random_inputs(model, entry, batch, time).items()
                if ports[name].required or not data.draw(st.booleans(), f"without {name}")
            }
            check(motoric, model, checkpoint, weights, entry, inputs, *flags)


def saved(model, run, **options):
    """The model with random weights, and its checkpoint under `run`."""
    weights = random_weights(model)
    return Saved(model, weights, model.save(weights, run, **options))
