"""What the benchmark times. A new family adds its rows to ROWS."""

import dataclasses
import hashlib
import pathlib
import shutil
from collections.abc import Callable
from functools import partial
from typing import NamedTuple, TypeVar

from reference.brax_ppo import BraxPPO
from reference.distill import Distill
from reference.foresight import Foresight
from reference.model import Arrays, Model, Tree, random_inputs, random_weights, weights_read
from reference.recurrent_ppo import RecurrentPPO
from reference.residual_ppo import ResidualPPO
from reference.world_model.network import MANIPULATION, WorldModel
from work import Count, Work, dense_work, foresight_work, plan_work, student_work

M = TypeVar("M", bound=Model)

FLOAT32_PEERS = ("JAX", "ONNX Runtime")


def cached_checkpoint(
    model: M, cache: pathlib.Path, weights: Callable[[M], Tree] = random_weights
) -> pathlib.Path:
    """A whole checkpoint, written once for each model and version of the reference code."""
    digest = hashlib.sha256(repr(model).encode())
    for source in sorted(pathlib.Path(__file__).parents[1].glob("tests/reference/**/*.py")):
        digest.update(source.read_bytes())
    folder = cache / f"{model.family}-{digest.hexdigest()[:12]}"
    if not folder.exists():
        draft = folder.with_suffix(".partial")
        shutil.rmtree(draft, ignore_errors=True)
        model.save(weights(model), draft).rename(folder)
        shutil.rmtree(draft, ignore_errors=True)
    return folder


class Narrow(NamedTuple):
    """The same call in another precision."""

    precision: str
    target: float = 0
    peers: tuple[str, ...] = FLOAT32_PEERS


@dataclasses.dataclass(frozen=True)
class Row:
    name: str
    model: Model
    target: float  # the best peer's median time over ours, on one thread
    entry: str = "act"
    batch: int = 1
    optional_inputs: tuple[str, ...] = ()
    tolerance: float = 5e-5  # absolute, between our outputs and a peer's
    work: Count = dataclasses.field(default_factory=dense_work)
    peers: tuple[str, ...] = FLOAT32_PEERS
    narrow: tuple[Narrow, ...] = ()

    def inputs(self) -> Arrays:
        ports = self.model.inputs(self.entry, self.batch, time=1)
        return {
            name: array
            for name, array in random_inputs(self.model, self.entry, self.batch).items()
            if ports[name].required or name in self.optional_inputs
        }

    def weights(self) -> Tree:
        """The part of the checkpoint that this call reads."""
        return weights_read(self.model, self.entry, random_weights(self.model), self.inputs())

    def checkpoint(self, cache: pathlib.Path) -> pathlib.Path:
        return cached_checkpoint(self.model, cache)


class ColdRow(NamedTuple):
    """A first call in a new process. The row's target is 0 where only memory has one."""

    row: Row
    item: str  # the checkpoint's folder that holds the weights
    peak_mib: int


def with_work(
    name: str,
    model: M,
    entry: str,
    target: float,
    work: Callable[[M, Tree, int], Work],
    *narrow: Narrow,
) -> Row:
    return Row(name, model, target, entry, work=partial(work, model), narrow=narrow)


AT_BATCH_1 = Narrow("float16", 2.2), Narrow("int8", 1.3, ("its int8",))
RESIDUAL = Row("residual_ppo act", ResidualPPO(), target=1.2, narrow=AT_BATCH_1)
STUDENT = with_work(
    "distill act, 10 steps", Distill(steps=10), "act", 2.5, student_work, Narrow("int8")
)

ROWS = (
    # Without noise, the 12 columns that give the spread are not needed.
    Row("brax_ppo act, Go2", BraxPPO(), target=2.5, work=dense_work(128 * 12)),
    RESIDUAL,
    Row(
        "residual_ppo act, batch 256",
        ResidualPPO(),
        target=1.6,
        batch=256,
        narrow=(Narrow("bfloat16"), Narrow("int8", 3)),
    ),
    Row(
        "recurrent_ppo act",
        RecurrentPPO(),
        target=1.15,
        optional_inputs=("hidden",),
        narrow=AT_BATCH_1,
    ),
    STUDENT,
    with_work(
        "world_model plan, manipulation", MANIPULATION, "plan", 2, plan_work, Narrow("int8", 3.5)
    ),
    with_work("world_model plan, Go2", WorldModel(), "plan", 3.5, plan_work, Narrow("int8")),
    # Its outputs reach 20, and it has the wider tolerance at which its original is reproduced.
    dataclasses.replace(
        with_work(
            "foresight predict, 968 rows",
            Foresight(),
            "predict",
            5,
            foresight_work,
            Narrow("float16", 15),
        ),
        tolerance=5e-4,
    ),
)

COLD_ROWS = (
    ColdRow(
        dataclasses.replace(RESIDUAL, name="residual_ppo cold start", target=15), "train_state", 80
    ),
    # The buffer's zeros take little room on disk, but would take it all in memory.
    ColdRow(
        dataclasses.replace(STUDENT, name="distill cold start, 1.69 GB buffer", target=0),
        "default",
        48,
    ),
)
