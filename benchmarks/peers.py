"""JAX and ONNX Runtime, each called in every way that might be its fastest."""

import contextlib
import logging
import multiprocessing
import pathlib
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from multiprocessing.connection import Connection
from typing import Any, NamedTuple

import jax
import numpy as np
import onnx
import onnxruntime
from onnxruntime.quantization import quantize_dynamic
from onnxruntime.tools.onnx_model_utils import make_dim_param_fixed
from onnxruntime.transformers.optimizer import optimize_model

import motoric
from ours import BUILD, output_of
from reference.model import Arrays, Model, Tree, entry_function


class Job(NamedTuple):
    model: Model
    entry: str
    weights: Tree
    inputs: Arrays
    threads: int


class Way(NamedTuple):
    """`call` takes NumPy arrays, and returns them in the order of the outputs' sorted names."""

    name: str
    call: Callable[[], list[np.ndarray]]


class Timing(NamedTuple):
    """In seconds."""

    median: float
    p99: float


def jax_ways(job: Job) -> list[Way]:
    return jitted_ways(entry_function(job.model, job.entry), job.weights, job.inputs)


def jitted_ways(function: Callable[[Any, Any], Any], params: Any, arrays: Arrays) -> list[Way]:
    jax.config.update("jax_platforms", "cpu")
    jax.config.update("jax_cpu_enable_async_dispatch", False)
    # Flat arguments and results are the cheapest to dispatch.
    weights, weight_tree = jax.tree.flatten(jax.device_put(params))
    inputs, input_tree = jax.tree.flatten(arrays)

    def flat(weights: list[jax.Array], *inputs: jax.Array) -> list[jax.Array]:
        outputs = function(
            jax.tree.unflatten(weight_tree, weights), jax.tree.unflatten(input_tree, inputs)
        )
        return jax.tree.leaves(outputs)

    given, baked = jax.jit(flat), jax.jit(lambda *inputs: flat(weights, *inputs))
    return [
        Way("weights as arguments", lambda: [np.asarray(y) for y in given(weights, *inputs)]),
        Way("weights as constants", lambda: [np.asarray(y) for y in baked(*inputs)]),
    ]


def exported_models(job: Job, folder: pathlib.Path) -> dict[str, pathlib.Path]:
    """The Flax model as it is written, traced at the job's sizes; and that after ONNX Runtime's
    optimiser for transformers."""
    function, plain = entry_function(job.model, job.entry), folder / "plain.onnx"
    motoric.trace(lambda params, **x: function(params, x), job.weights, **job.inputs).save(
        folder / "traced"
    )
    np.savez(folder / "in.npz", allow_pickle=False, **job.inputs)
    output_of([BUILD / "motoric", "export", folder / "traced", plain, "--input", folder / "in.npz"])
    model = onnx.load(plain)
    make_dim_param_fixed(model.graph, "batch", len(next(iter(job.inputs.values()))))
    onnx.save(model, plain)
    optimize_model(str(plain), opt_level=0).save_model_to_file(str(folder / "fused.onnx"))
    try:
        onnxruntime.InferenceSession(folder / "fused.onnx")
    except Exception as error:
        print(f"the transformer optimiser spoils this model: {error!r:.100}", file=sys.stderr)
        return {"": plain}
    return {"": plain, "transformer optimiser, ": folder / "fused.onnx"}


def ways_of(models: dict[str, pathlib.Path], job: Job) -> list[Way]:
    return [
        Way(name + way.name, way.call)
        for name, path in models.items()
        for way in session_ways(path.read_bytes(), job.inputs, job.threads)
    ]


def onnx_runtime_ways(job: Job) -> list[Way]:
    with tempfile.TemporaryDirectory() as folder:
        return ways_of(exported_models(job, pathlib.Path(folder)), job)


def onnx_int8_ways(job: Job) -> list[Way]:
    """Its dynamic quantisation, with a scale for each column. It takes the last layer too."""
    with tempfile.TemporaryDirectory() as folder:
        models = exported_models(job, pathlib.Path(folder))
        for path in models.values():
            options = {"DefaultTensorType": onnx.TensorProto.FLOAT}
            quantize_dynamic(path, path, per_channel=True, extra_options=options)
        return ways_of(models, job)


def session_ways(model: bytes, inputs: Arrays, threads: int) -> list[Way]:
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3  # errors only
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    names = sorted(output.name for output in session.get_outputs())

    outputs = [np.zeros_like(array) for array in session.run(names, inputs)]
    binding = session.io_binding()
    for name, array in inputs.items():
        binding.bind_cpu_input(name, array)
    for name, array in zip(names, outputs, strict=True):
        binding.bind_output(name, "cpu", 0, array.dtype, array.shape, array.ctypes.data)

    def run_bound() -> list[np.ndarray]:
        session.run_with_iobinding(binding)
        return outputs

    return [Way("run", lambda: session.run(names, inputs)), Way("IO binding", run_bound)]


PEERS = {"JAX": jax_ways, "ONNX Runtime": onnx_runtime_ways, "its int8": onnx_int8_ways}


def durations(call: Callable[[], object], seconds: float, fewest: int) -> list[float]:
    times: list[float] = []
    end = time.perf_counter() + seconds
    while (start := time.perf_counter()) < end or len(times) < fewest:
        call()
        times.append(time.perf_counter() - start)
    return times


def take_turn(call: Callable[[], object], seconds: float) -> Timing:
    """Back-to-back calls after a warm-up. A call that outlasts several turns needs none."""
    times = durations(call, seconds / 10, fewest=1)
    if times[0] < 3 * seconds:
        times = durations(call, seconds, fewest=5)
    return Timing(*np.percentile(times, [50, 99], method="inverted_cdf").tolist())


def serve(name: str, parent: Connection) -> None:
    logging.disable(logging.WARNING)
    ways = PEERS[name](parent.recv())
    parent.send({way.name: way.call() for way in ways})
    while True:
        seconds = parent.recv()
        parent.send({way.name: take_turn(way.call, seconds) for way in ways})


class Peer:
    """A peer in a process of its own, whose thread pools sleep while the others are timed."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self.outputs: dict[str, list[np.ndarray]] = connection.recv()

    def time(self, seconds: float) -> dict[str, Timing]:
        self._connection.send(seconds)
        timings: dict[str, Timing] = self._connection.recv()
        time.sleep(0.1)  # Idle workers spin for a while before they sleep.
        return timings


@contextlib.contextmanager
def start_peer(name: str, job: Job) -> Iterator[Peer]:
    """The process inherits the caller's CPU affinity, from which JAX sizes its pool."""
    ours, theirs = multiprocessing.Pipe()
    process = multiprocessing.get_context("spawn").Process(target=serve, args=(name, theirs))
    process.start()
    theirs.close()
    try:
        ours.send(job)
        yield Peer(ours)
    finally:
        process.kill()
        process.join()
