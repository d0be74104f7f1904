"""Usage: compare.py BUILD --json | chart.py > chart.svg. Draws the peers beside coload."""

import json
import math
import sys

from compare import OVERHEADS

BASELINE = "nvcc"
COLOURS = {"Intel": "#0072b2", "PoCL": "#d55e00"}
TICKS = (0.25, 0.5, 1, 2, 4, 8, 16, 32, 64)
LEFT, TOP, ROW, OCTAVE = 120, 56, 16, 64


def x_of(ratio: float) -> float:
    return round(LEFT + OCTAVE * math.log2(ratio / TICKS[0]), 1)


def main() -> None:
    times = json.load(sys.stdin)
    kernels = [name for name in times[BASELINE] if name not in OVERHEADS]
    bottom = TOP + ROW * len(kernels)
    size = f'width="{x_of(TICKS[-1]) + 40}" height="{bottom + 24}"'
    print(f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="12">')
    print('<rect width="100%" height="100%" fill="white"/>')
    print(f'<text x="{LEFT}" y="18">Time over that of coload; right of 1, coload is faster</text>')
    for tick in TICKS:
        stroke = "black" if tick == 1 else "#ddd"
        print(f'<path d="M{x_of(tick)} {TOP - 8}V{bottom}" stroke="{stroke}"/>')
        print(f'<text x="{x_of(tick)}" y="{bottom + 16}" text-anchor="middle">{tick}</text>')
    for row, kernel in enumerate(kernels):
        print(f'<text x="{LEFT - 12}" y="{TOP + ROW * row + 4}" text-anchor="end">{kernel}</text>')
    for column, (peer, colour) in enumerate(COLOURS.items()):
        print(f'<g fill="{colour}"><text x="{LEFT + 70 * column}" y="38">&#9679; {peer}</text>')
        for row, kernel in enumerate(kernels):
            ratio = times[peer][kernel] / times[BASELINE][kernel]
            print(f'<circle cx="{x_of(ratio)}" cy="{TOP + ROW * row}" r="4"/>')
        print("</g>")
    print("</svg>")


if __name__ == "__main__":
    main()
