"""Policies and their runners."""

import dataclasses
import os
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._core import Error

Outputs = dict[str, NDArray[np.float32]]


@dataclasses.dataclass(frozen=True)
class Port:
    """An input or an output.

    A free axis has a name, such as "batch", in the place of a size. An input whose role is not
    "data" may be left out: it is "optional", "noise", "random" or "state".
    """

    shape: tuple[int | str, ...]
    dtype: str
    role: str


@dataclasses.dataclass(frozen=True)
class Entry:
    """One function of a policy."""

    summary: str
    inputs: dict[str, Port]
    outputs: dict[str, Port]


def _as_input(name: str, value: ArrayLike, is_image: bool) -> NDArray[Any]:
    try:
        array = np.asarray(value)
        if is_image and array.dtype.kind in "iu" and array.dtype != np.uint8:
            array = array.astype(np.uint8) if np.array_equal(array, array & 255) else array
        if array.dtype == np.float32 or array.dtype == np.uint8:
            return array if array.flags.c_contiguous and array.flags.aligned else array.copy()
        if array.dtype.kind not in "cSUmM":
            with np.errstate(over="ignore"):
                return array.astype(np.float32, order="C")
        problem = f"it is {array.dtype}"
    except (TypeError, ValueError) as error:
        problem = str(error)
    raise Error(f"the input '{name}' must be an array of real numbers, but {problem}")


class Policy:
    """A checkpoint that is open. Threads may share it, and run at once. `open` gives one."""

    def __init__(self, opened: _core.OpenPolicy) -> None:
        self._opened = opened
        self._entries = {
            name: Entry(
                summary, *({x[0]: Port(tuple(x[1]), *x[2:]) for x in side} for side in sides)
            )
            for name, summary, *sides in opened.entries()
        }
        ports = (item for entry in self._entries.values() for item in entry.inputs.items())
        self._images = {name for name, port in ports if port.dtype == "uint8"}

    def __repr__(self) -> str:
        return f"<motoric.Policy {self.family} from {str(self._opened.location)!r}>"

    @property
    def family(self) -> str:
        """Such as "brax_ppo", or "traced"."""
        return self._opened.family

    @property
    def entries(self) -> Mapping[str, Entry]:
        """By name. The one that acts comes first."""
        return self._entries

    def run(self, entry: str | None = None, /, **inputs: ArrayLike) -> Outputs:
        """Calls an entry as a pure function: a state that is not given is zero.

        An entry is compiled at its first call.
        """
        if isinstance(inputs.get("entry"), str):
            entry = str(inputs.pop("entry"))
        return self._opened.run(self._name(entry), self._convert(inputs))

    def runner(self, entry: str | None = None, *, sample: bool = False, seed: int = 0) -> "Runner":
        """For an episode. With `sample` it draws the noise inputs, which are otherwise zero."""
        return Runner(self, _core.Stepper(self._opened, self._name(entry), sample, seed))

    def _name(self, entry: object) -> str:
        if entry is not None and not isinstance(entry, str):
            example = next(iter(next(iter(self._entries.values())).inputs))
            raise TypeError(
                f"the entry must be a name; inputs go by name too, as in run({example}=array)"
            )
        return entry or ""

    def _convert(self, inputs: Mapping[str, ArrayLike]) -> dict[str, NDArray[Any]]:
        return {name: _as_input(name, x, name in self._images) for name, x in inputs.items()}


class Runner:
    """Steps a policy, and carries each output `next_X` to the input `X`."""

    def __init__(self, policy: Policy, stepper: _core.Stepper) -> None:
        self._policy, self._stepper = policy, stepper

    def step(self, /, **inputs: ArrayLike) -> Outputs:
        """A state that is given takes the place of the runner's."""
        return self._stepper.step(self._policy._convert(inputs))

    def reset(self, row: int | None = None) -> None:
        """Starts an episode, in all rows of the batch or in one. The noise goes on."""
        self._stepper.reset(row)


def _as_setting(value: object) -> str:
    if isinstance(value, list | tuple | np.ndarray):
        return ",".join(map(_as_setting, value))
    return str(value).lower() if value is None or isinstance(value, bool) else str(value)


def open(
    path: str | os.PathLike[str], /, *, threads: int = 1, expect: str = "", **settings: object
) -> Policy:
    """Opens a run, step or item folder, or a file, and compiles the entry that acts.

    The settings are those of `--set`, such as `activation="tanh"`. `threads` share each call.
    `expect` is a digest from `motoric verify`, which the weights must then have.
    """
    if not 1 <= threads <= 1024:
        raise Error(f"threads is {threads}, but must be from 1 to 1024")
    texts = {name: _as_setting(value) for name, value in settings.items()}
    return Policy(_core.open_policy(path, texts, expect, threads))
