"""Rules for convolutions and pooling. Here images are [batch, positions..., channels]."""

import functools
import itertools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from . import arithmetic, views
from .nodes import Node, UnsupportedError, fixed, make
from .products import matmul, once, split_channels
from .rules import RULES, Call, checked, rule
from .views import apart, arrange, constant, cut, pad, reshape


class Slide(NamedTuple):
    """How a window moves along one axis."""

    size: int
    stride: int
    before: int
    after: int
    dilation: int = 1

    @property
    def span(self) -> int:
        return (self.size - 1) * self.dilation + 1

    def positions(self, length: int) -> int:
        return (self.before + fixed(length) + self.after - self.span) // self.stride + 1


def _slides(*columns: Sequence[int], padding: Sequence[tuple[int, int]]) -> list[Slide]:
    rows = zip(*columns, padding, strict=True)
    return [Slide(*map(int, (size, stride, *ends, gap))) for size, stride, gap, ends in rows]


def _taps(x: Node, axis: int, slide: Slide, fill: float) -> Iterator[Node]:
    """What each place in the window sees, at all its positions."""
    reach = (slide.positions(x.shape[axis]) - 1) * slide.stride + 1
    x = pad(x, axis, slide.before, slide.after, constant(fill))
    for first in range(0, slide.span, slide.dilation):
        yield cut(x, axis, first, first + reach, slide.stride)


def _all_taps(x: Node, slides: Sequence[Slide]) -> list[Node]:
    for axis, slide in enumerate(slides, 1):
        x = pad(x, axis, slide.before, slide.after, constant(0))
    taps = [x]
    for axis, slide in enumerate(slides, 1):
        inner = slide._replace(before=0, after=0)
        taps = [tap for earlier in taps for tap in _taps(earlier, axis, inner, 0)]
    return taps


def _has_kernel(slides: Sequence[Slide]) -> bool:
    return len(slides) in (1, 2) and all(slide.dilation == 1 for slide in slides)


def _slide_over(
    op: str, x: Node, others: list[Node], slides: list[Slide], fill: float, channels: int
) -> Node:
    """The engine pads by less than a window, and never crops."""
    for axis, slide in enumerate(slides, 1):
        if not (0 <= slide.before < slide.size and 0 <= slide.after < slide.size):
            x = pad(x, axis, slide.before, slide.after, constant(fill))
            slides[axis - 1] = slide._replace(before=0, after=0)
    positions = map(Slide.positions, slides, x.shape[1:])
    shape = (x.shape[0], *positions, channels)
    return make(op, [x, *others], shape, tuple(slide[:4] for slide in slides))


def _as_matrix(kernel: Node) -> Node:
    return reshape(kernel, (math.prod(kernel.shape[:-1]), kernel.shape[-1]))


def _convolve_in_parts(x: Node, kernel: Node, slides: list[Slide]) -> Node:
    """Channels that are the same everywhere are convolved on an image as small as the window.

    That has a position of each kind: those that reach into the padding before it, one that reaches
    into none, and those that reach into the padding after it.
    """

    def convolve(images: Node, own: Node) -> Node:
        return _slide_over("convolve", images, [_as_matrix(own)], list(slides), 0, own.shape[-1])

    terms = split_channels(x, kernel)
    uniform = [term for term in terms if set(once(term[0]).shape[1:-1]) == {1}]
    if not uniform or any(s.stride > 1 or min(s.before, s.after) < 0 for s in slides):
        return convolve(x, kernel)
    sizes = [min(slide.size, length) for slide, length in zip(slides, x.shape[1:], strict=False)]
    few = [(once(part), own) for part, own in uniform]
    shares = [
        convolve(views.broadcast(y, (y.shape[0], *sizes, y.shape[-1])), own) for y, own in few
    ]
    total = functools.reduce(arithmetic.add, shares)
    for axis, slide in enumerate(slides, 1):
        places = np.arange(slide.positions(x.shape[axis]))
        kinds = places - np.clip(places - slide.before, 0, len(places) - total.shape[axis])
        total = views.take(total, constant(kinds), axis)
    for term in terms:
        total = total if term in uniform else arithmetic.add(convolve(*term), total)
    return views.broadcast(total, (x.shape[0], *total.shape[1:]))


def _convolve(x: Node, kernel: Node, slides: list[Slide], groups: int) -> Node:
    """The kernel is [window..., a group's channels, outputs]."""
    *window, channels, outputs = kernel.shape
    if groups == 1 and _has_kernel(slides) and math.prod(window) > 1:
        return _convolve_in_parts(x, kernel, slides)
    if groups == 1:
        return matmul(views.concatenate(_all_taps(x, slides), -1), _as_matrix(kernel))
    if channels == 1:
        rows = reshape(kernel, (math.prod(window), groups, outputs // groups))
        terms = [
            arithmetic.multiply(reshape(tap, (*tap.shape, 1)), views.element(rows, 0, i))
            for i, tap in enumerate(_all_taps(x, slides))
        ]
        return reshape(functools.reduce(arithmetic.add, terms), (*terms[0].shape[:-2], outputs))

    def group(whole: Node, i: int) -> Node:
        width = whole.shape[-1] // groups
        return cut(whole, -1, i * width, (i + 1) * width)

    parts = [_convolve(group(x, i), group(kernel, i), slides, 1) for i in range(groups)]
    return views.concatenate(parts, -1)


def _convolve_upward(x: Node, kernel: Node, slides: list[Slide], factors: Sequence[int]) -> Node:
    """A transposed convolution, which never multiplies the zeros between its inputs.

    Output s·j + r − c, for the factor s, sees only the taps s·m + s − 1 − r. So each phase r is a
    small convolution, and all are taken at once, as channels.
    """
    inner, kept, sizes = [], [], []
    for axis, (slide, s) in enumerate(zip(slides, factors, strict=True)):
        length = x.shape[axis + 1]
        count = slide.positions((length - 1) * s + 1)
        c, taps = (s - 1 - slide.before) % s, -(-slide.size // s)
        before = (slide.before + c + 1 - s) // s
        inner.append(Slide(taps, 1, before, -(-(count + c) // s) + taps - 1 - before - length))
        kept.append((c, c + count))
        sizes += [taps, s]
        order = [s * m + s - 1 - r for m, r in itertools.product(range(taps), range(s))]
        kernel = pad(kernel, axis, 0, taps * s - slide.size, constant(0))
        kernel = views.take(kernel, constant(order), axis)

    steps, phases = range(0, len(sizes), 2), range(1, len(sizes), 2)
    kernel = arrange(
        reshape(kernel, (*sizes, *kernel.shape[-2:])),
        [*range(len(sizes)), "in", "out"],
        [*apart(steps), ["in"], [*phases, "out"]],
    )
    y = _convolve(x, kernel, inner, 1)
    y = arrange(
        reshape(y, (*y.shape[:-1], *factors, y.shape[-1] // math.prod(factors))),
        ["batch", *steps, *phases, "out"],
        [["batch"], *zip(steps, phases, strict=True), ["out"]],
    )
    for axis, part in enumerate(kept, 1):
        y = cut(y, axis, *part)
    return y


@rule("conv_general_dilated")
def _convolution(call: Call, x: Node, kernel: Node) -> Node:
    if call["batch_group_count"] != 1:
        raise UnsupportedError("it has groups along the batch")
    (batch, channel, *spatial), (output, taken, *window), result = call["dimension_numbers"]
    x = views.transpose(x, (batch, *spatial, channel))
    kernel = views.transpose(kernel, (*window, taken, output))
    slides = _slides(
        kernel.shape[:-2], call["window_strides"], call["rhs_dilation"], padding=call["padding"]
    )
    factors, groups = call["lhs_dilation"], fixed(call["feature_group_count"])
    if set(factors) - {1} and groups == 1 and all(s.stride == s.dilation == 1 for s in slides):
        y = _convolve_upward(x, kernel, slides, factors)
    else:
        for axis, factor in enumerate(factors, 1):
            x = pad(x, axis, 0, 0, constant(0), factor - 1)
        y = _convolve(x, kernel, slides, groups)
    return checked(call, arrange(y, (result[0], *result[2:], result[1]), apart(range(y.rank))))


def _pool(op: str, call: Call, x: Node) -> Node:
    fill = arithmetic.IDENTITIES[op]
    for axis, factor in enumerate(call["base_dilation"]):
        x = pad(x, axis, 0, 0, constant(fill), factor - 1)
    slides = _slides(
        call["window_dimensions"],
        call["window_strides"],
        call["window_dilation"],
        padding=call["padding"],
    )
    moving = [axis for axis, slide in enumerate(slides) if slide[:4] != (1, 1, 0, 0)]
    if op == "maximum" and moving and _has_kernel(own := slides[moving[0] : moving[-1] + 1]):
        axes = range(x.rank)
        spatial = axes[moving[0] : moving[-1] + 1]
        images = arrange(x, axes, [axes[: moving[0]], *apart(spatial), axes[moving[-1] + 1 :]])
        channels = fixed(images.shape[-1])
        return reshape(_slide_over("max_pool", images, [], own, fill, channels), call.shape)
    for axis in moving:
        x = functools.reduce(
            functools.partial(arithmetic.apply, op), _taps(x, axis, slides[axis], fill)
        )
    return checked(call, x)


for _name, _op in {"sum": "add", "max": "maximum", "min": "minimum"}.items():
    RULES["reduce_window_" + _name] = functools.partial(_pool, _op)
