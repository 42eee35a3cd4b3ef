"""From a robot's observation to π0.5's inputs and back, with Pillow and SentencePiece."""

import dataclasses
import functools
import io
import json
import pathlib
from collections.abc import Sequence
from typing import Any

import numpy as np
import numpy.typing as npt
import PIL.Image
import sentencepiece

from reference.model import Arrays
from reference.pi05 import Pi05

Array = npt.NDArray[Any]
TOKENIZER = "paligemma_tokenizer.model"


def resize_with_pad(image: Array, side: int) -> Array:
    ratio = max(image.shape[:2]) / side
    height, width = (int(size / ratio) for size in image.shape[:2])
    smaller = PIL.Image.fromarray(image)
    # The width goes first, as in Pillow 12. Pillow 13 starts with the height of a narrow image.
    for size in (width, len(image)), (width, height):
        smaller = smaller.resize(size, PIL.Image.Resampling.BILINEAR)
    square = PIL.Image.new("RGB", (side, side))
    square.paste(smaller, ((side - width) // 2, (side - height) // 2))
    return np.asarray(square)


@functools.cache
def small_tokenizer() -> bytes:
    """Of 300 pieces, trained with the settings of PaliGemma's."""
    lines = [
        "pick up the black bowl and place it on the plate",
        "Task: open the drawer, State: 12;",
    ]
    file = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(lines), model_writer=file, model_type="bpe", vocab_size=300,
        byte_fallback=True, normalization_rule_name="identity", add_dummy_prefix=False,
        remove_extra_whitespaces=False, user_defined_symbols=["\n"], pad_id=0, eos_id=1, bos_id=2,
        unk_id=3, minloglevel=2,
    )  # fmt: skip
    return file.getvalue()


def tokenize(prompt: str, state: Sequence[float] | Array = ()) -> list[int]:
    encode = sentencepiece.SentencePieceProcessor(model_proto=small_tokenizer()).encode
    text = prompt.strip().replace("_", " ").replace("\n", " ")
    if len(state) == 0:
        return [2, *encode(text), *encode("\n")]
    bins = np.searchsorted(np.arange(256) / 128 - 1, state, side="right") - 1
    return [2, *encode(f"Task: {text}, State: {' '.join(map(str, bins))};\nAction: ")]


@dataclasses.dataclass(frozen=True)
class Robot:
    """Made-up statistics, which differ for every column."""

    model: Pi05
    asset_id: str = "physical-intelligence/libero"
    state_size: int = 8
    action_size: int = 7
    has_discrete_state: bool = False

    def statistics(self, key: str) -> dict[str, Array]:
        x = np.linspace(0.3, 1.1, self.state_size if key == "state" else self.action_size)
        return {"mean": x - 1, "std": x, "q01": -2 * x, "q99": x + 1}

    def save(self, folder: pathlib.Path) -> None:
        tables = {key: self.statistics(key) for key in ("state", "actions")}
        file = folder / "assets" / self.asset_id / "norm_stats.json"
        file.parent.mkdir(parents=True)
        file.write_text(json.dumps({"norm_stats": tables}, default=list))
        (folder / TOKENIZER).write_bytes(small_tokenizer())

    def normalise(self, key: str, x: Array) -> Array:
        s = self.statistics(key)
        if self.model.is_pi05:
            return np.asarray((x - s["q01"]) / (s["q99"] - s["q01"] + 1e-6) * 2 - 1)
        return np.asarray((x - s["mean"]) / (s["std"] + 1e-6))

    def restore(self, chunk: Array) -> Array:
        y, s = np.asarray(chunk, np.float64)[:, : self.action_size], self.statistics("actions")
        if self.model.is_pi05:
            return np.asarray((y + 1) / 2 * (s["q99"] - s["q01"] + 1e-6) + s["q01"])
        return np.asarray(y * (s["std"] + 1e-6) + s["mean"])

    def padded(self, key: str, x: Array) -> Array:
        padding = np.zeros((*x.shape[:-1], self.model.action_size - x.shape[-1]))
        return np.concatenate([self.normalise(key, x), padding], axis=-1, dtype=np.float32)

    def inputs(self, views: Sequence[Array | None], state: Array, prompt: str) -> Arrays:
        """Those of `sample`, but for the noise."""
        side, length = self.model.patch * self.model.patches_across, self.model.max_token_len
        black = np.zeros((side, side, 3), np.uint8)
        ids = tokenize(prompt, self.normalise("state", state) if self.has_discrete_state else ())
        one = {
            "images": [black if view is None else resize_with_pad(view, side) for view in views],
            "image_mask": [view is not None for view in views],
            "tokens": (ids + [0] * length)[:length],
            "token_mask": np.arange(length) < len(ids),
            "state": self.padded("state", state),
        }
        return {name: np.array([value]) for name, value in one.items()}
