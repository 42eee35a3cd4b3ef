"""The public face of tracing, which imports JAX only when it is used."""

import os
import pathlib
import tempfile
from collections.abc import Callable, Mapping
from typing import Any

from . import _core, _trees


class Traced:
    """A function as motoric's graph, with the weights that it was traced with."""

    def __init__(self, params: Any, graph: str) -> None:
        self._params, self._graph = params, graph

    def save(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Writes an Orbax checkpoint of the weights, with the graph in it."""
        _trees.write(path, self._params, {_core.graph_file_name: self._graph}, overwrite)

    def save_graph(self, run: str | os.PathLike[str]) -> None:
        """Puts the graph alone in a run's folder, where it serves every step, later ones too."""
        target = pathlib.Path(run, _core.graph_file_name)
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".", dir=run) as folder:
            draft = pathlib.Path(folder, target.name)
            draft.write_text(self._graph)
            draft.replace(target)


def trace(
    function: Callable[..., Mapping[str, Any]], params: Any, /, **example_inputs: Any
) -> Traced:
    """Turns `function(params, **inputs)`, which returns a dict of arrays, into a policy.

    The first axis of the examples becomes a free batch axis, if the function treats its rows
    apart. An output `next_X` is carried to the input `X`, and an input `noise` is drawn by a runner
    that samples. The result is checked against JAX before it is returned.
    """
    try:
        import jax  # noqa: F401
    except ImportError as error:
        raise _core.Error("tracing needs JAX; install it with `pip install jax`") from error
    from ._tracing import trace_and_check

    return Traced(*trace_and_check(function, params, example_inputs))
