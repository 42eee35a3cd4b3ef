"""Success against delay on the turntable, for each schedule: a table, and a plot."""

import argparse
import concurrent.futures
import json
import os
import pathlib
from typing import Any

from ours import BUILD, output_of

EXAMPLE = BUILD.parent / "examples/foresight"
DELAYS = 0, 2, 4, 6, 8
# Okabe and Ito's, which differ to the colour-blind too.
COLOURS = {
    "synchronous": "#999999",
    "naive": "#d55e00",
    "rtc": "#e69f00",
    "corrected": "#0072b2",
    "confident": "#009e73",
    "control, corrected": "#cc79a7",
    "control, naive": "#56b4e9",
}


def simulate(policy: pathlib.Path, schedule: str, delay: int, args: argparse.Namespace) -> Any:
    command = [BUILD / "motoric", "sim", policy, "--task", EXAMPLE / "robot.yaml", "--json"]
    command += ["--episodes", str(args.episodes), "--seed", str(args.seed)]
    command += ["--set", f"schedule={schedule}", "--set", f"delay={delay}"]
    return json.loads(output_of([str(word) for word in command]))


def plot(success: dict[str, list[float]]) -> str:
    def x(delay: float) -> float:
        return 50 + 400 * delay / DELAYS[-1]

    def y(percent: float) -> float:
        return 270 - 2.4 * percent

    def text(left: float, top: float, words: object, anchor: str, fill: str = "#333") -> str:
        return f'<text x="{left:g}" y="{top:g}" text-anchor="{anchor}" fill="{fill}">{words}</text>'

    parts = ['<rect width="580" height="320" fill="white"/>']
    parts += [text(50, 18, "success, %", "middle"), text(250, 310, "delay, in steps", "middle")]
    parts += [text(x(delay), 288, delay, "middle") for delay in DELAYS]
    for percent in range(0, 101, 25):
        parts.append(f'<path d="M50 {y(percent):g}H450" stroke="#ddd"/>')
        parts.append(text(42, y(percent) + 4, percent, "end"))
    label = 0.0
    for name, row in sorted(success.items(), key=lambda item: -item[1][-1]):
        points = " ".join(f"{x(d):g},{y(p):g}" for d, p in zip(DELAYS, row, strict=True))
        style = f'fill="none" stroke="{COLOURS[name]}" stroke-width="2.5"'
        label = max(label + 14, y(row[-1]) + 4)
        parts += [
            f'<polyline points="{points}" {style}/>',
            text(458, label, name, "start", COLOURS[name]),
        ]
    head = '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 580 320" width="580"'
    return "\n".join([f'{head} font-family="sans-serif" font-size="13">', *parts, "</svg>\n"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--policy", type=pathlib.Path, default=EXAMPLE / "policy")
    parser.add_argument("--control", type=pathlib.Path, help="a run of control.yaml")
    parser.add_argument("--episodes", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1000)
    parser.add_argument("--plot", type=pathlib.Path, default=BUILD / "delay.svg")
    args = parser.parse_args()

    rows = {name: (args.policy, name) for name in COLOURS if "control" not in name}
    if args.control:
        rows |= {f"control, {name}": (args.control, name) for name in ("corrected", "naive")}
    with concurrent.futures.ThreadPoolExecutor(os.cpu_count()) as pool:
        started = {
            name: [pool.submit(simulate, *row, delay, args) for delay in DELAYS]
            for name, row in rows.items()
        }
    runs = {name: [cell.result() for cell in cells] for name, cells in started.items()}
    success = {name: [100 * run["success_rate"] for run in row] for name, row in runs.items()}
    looks = {
        f"looks, {name}": [run["schedule"]["looks"] / args.episodes for run in runs[name]]
        for name in ("corrected", "confident")
    }
    returns = {
        f"return, {name}": [run["mean_return"] for run in runs[name]]
        for name in ("naive", "corrected", "confident")
    }
    print("| delay |", " | ".join(map(str, DELAYS)), "|")
    print("| --- " * (len(DELAYS) + 1) + "|")
    for name, row in (success | looks | returns).items():
        print(f"| {name} |", " | ".join(f"{value:.1f}" for value in row), "|")
    args.plot.write_text(plot(success))


if __name__ == "__main__":
    main()
