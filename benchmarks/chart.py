"""The speed-ups as bars, each with its target and the machine's limit."""

import math
from xml.sax.saxutils import escape

from latency import Latency

LEFT, WIDTH, PITCH, TOP = 310, 420, 22, 44
LEAST, MOST = 0.5, 32
COLOURS = {"float32": "#3b6ea5", "float16": "#5aa469", "bfloat16": "#b08f26", "int8": "#c25b4e"}


def place(ratio: float) -> int:
    """On a logarithmic axis."""
    return round(
        LEFT + WIDTH * math.log(min(max(ratio, LEAST), MOST) / LEAST) / math.log(MOST / LEAST)
    )


def text(x: float, y: float, words: str, anchor: str = "start") -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}">{escape(words)}</text>'


def draw_bar(result: Latency, y: int) -> list[str]:
    start, end = sorted((place(1), place(result.speedup)))
    peer = ", beside int8" if result.errors.theirs is not None else ""
    parts = [
        text(LEFT - 6, y + 12, f"{result.row.name}, {result.precision}{peer}", "end"),
        f'<path d="M{start} {y}H{end}v16H{start}z" fill="{COLOURS[result.precision]}"/>',
        f'<circle cx="{place(result.speedup / result.share_of_limit)}" cy="{y + 8}" r="3"/>',
        text(LEFT + WIDTH + 52, y + 12, f"{result.speedup:.1f}×", "end"),
    ]
    if result.row.target:
        parts.append(f'<path d="M{place(result.row.target)} {y - 2}v20" stroke="#000"/>')
    return parts


def draw_chart(results: list[Latency]) -> str:
    height, width = TOP + PITCH * len(results) + 8, LEFT + WIDTH + 60
    parts = [
        text(
            8, 16, "The best peer's time over motoric's. A line is the target, and a dot the limit."
        )
    ]
    for ratio in (1, 2, 4, 8, 16, 32):
        parts.append(f'<path d="M{place(ratio)} {TOP - 4}V{height - 6}" stroke="#ddd"/>')
        parts.append(text(place(ratio), TOP - 8, f"{ratio}×", "middle"))
    for row, result in enumerate(results):
        parts += draw_bar(result, TOP + PITCH * row)
    head = f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}"'
    head += ' font-family="sans-serif" font-size="12">'
    return "\n".join([head, '<rect width="100%" height="100%" fill="#fff"/>', *parts, "</svg>\n"])
