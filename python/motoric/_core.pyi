import os
import pathlib
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

_Path: TypeAlias = str | os.PathLike[str]
_Port: TypeAlias = tuple[str, list[int | str], str, str]
# The path, the kind, a string's text or an array's dtype, and an array's shape and bytes.
_Leaf: TypeAlias = tuple[Sequence[int | str], str, str, Sequence[int], NDArray[np.uint8]]

version: str
graph_file_name: str

class Error(RuntimeError): ...

class OpenPolicy:
    @property
    def family(self) -> str: ...
    @property
    def location(self) -> pathlib.Path: ...
    def entries(self) -> list[tuple[str, str, list[_Port], list[_Port]]]: ...
    def run(
        self, entry: str, inputs: Mapping[str, NDArray[Any]]
    ) -> dict[str, NDArray[np.float32]]: ...

class Stepper:
    def __init__(self, policy: OpenPolicy, entry: str, sample: bool, seed: int) -> None: ...
    def step(self, inputs: Mapping[str, NDArray[Any]]) -> dict[str, NDArray[np.float32]]: ...
    def reset(self, row: int | None) -> None: ...

def open_policy(
    path: _Path, settings: Mapping[str, str], expect: str, threads: int
) -> OpenPolicy: ...
def read_tree(path: _Path) -> list[_Leaf]: ...
def write_tree(
    path: _Path, leaves: Sequence[_Leaf], texts: Mapping[str, str], overwrite: bool
) -> None: ...
