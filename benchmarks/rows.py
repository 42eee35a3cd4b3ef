"""What the benchmark times. A new family adds its rows to ROWS."""

import dataclasses
import hashlib
import pathlib
import shutil
from collections.abc import Callable
from typing import NamedTuple

from flax.traverse_util import flatten_dict

from reference.brax_ppo import BraxPPO
from reference.model import Arrays, Model, Tree, random_inputs, random_weights, weights_read
from reference.recurrent_ppo import RecurrentPPO
from reference.residual_ppo import ResidualPPO


class Work(NamedTuple):
    """The least that a call is known to need."""

    flops: int
    weight_bytes: int


def dense_work(unread: int = 0) -> Callable[[Tree, int], Work]:
    """Each kernel is read once and multiplies each row once, except for `unread` weights."""

    def count(weights: Tree, batch: int) -> Work:
        kernels = (leaf for path, leaf in flatten_dict(weights).items() if path[-1] == "kernel")
        size = sum(kernel.size for kernel in kernels) - unread
        return Work(flops=2 * batch * size, weight_bytes=4 * size)

    return count


@dataclasses.dataclass(frozen=True)
class Row:
    name: str
    model: Model
    target: float  # the best peer's median time over ours, on one thread
    entry: str = "act"
    batch: int = 1
    input_names: tuple[str, ...] = ("obs",)
    work: Callable[[Tree, int], Work] = dataclasses.field(default_factory=dense_work)

    def inputs(self) -> Arrays:
        inputs = random_inputs(self.model, self.entry, self.batch)
        return {name: inputs[name] for name in self.input_names}

    def weights(self) -> Tree:
        """The part of the checkpoint that this call reads."""
        return weights_read(self.model, self.entry, random_weights(self.model), self.inputs())

    def checkpoint(self, cache: pathlib.Path) -> pathlib.Path:
        """A whole checkpoint, written once for each model and version of the reference code."""
        digest = hashlib.sha256(repr(self.model).encode())
        for source in sorted(pathlib.Path(__file__).parents[1].glob("tests/reference/*.py")):
            digest.update(source.read_bytes())
        folder = cache / f"{self.model.family}-{digest.hexdigest()[:12]}"
        if not folder.exists():
            draft = folder.with_suffix(".partial")
            shutil.rmtree(draft, ignore_errors=True)
            self.model.save(random_weights(self.model), draft).rename(folder)
            shutil.rmtree(draft)
        return folder


RESIDUAL = Row("residual_ppo act", ResidualPPO(), target=1.2)

ROWS = (
    # Without noise, the 12 columns that give the spread are not needed.
    Row("brax_ppo act, Go2", BraxPPO(), 2, input_names=("state",), work=dense_work(128 * 12)),
    RESIDUAL,
    Row("residual_ppo act, batch 256", ResidualPPO(), target=1.6, batch=256),
    Row("recurrent_ppo act", RecurrentPPO(), target=1.15, input_names=("obs", "hidden")),
)

COLD_START = dataclasses.replace(RESIDUAL, name="residual_ppo cold start", target=15)
COLD_START_MIB = 80
