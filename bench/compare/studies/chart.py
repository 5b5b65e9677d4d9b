"""Ratios as horizontal bars, in SVG."""

import math
from html import escape

WIDTH, LEFT, RIGHT, TOP = 720, 170, 50, 60
BAR, GAP, HEADING = 9, 5, 26
COLOURS = ["#1f5fa8", "#e69f00", "#009e73", "#cc79a7"]


def label(x: float, y: float, text: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {style}>{escape(text)}</text>'


def bar(x: float, y: float, length: float, series: int) -> str:
    colour = COLOURS[series % len(COLOURS)]
    return f'<rect x="{x:.0f}" y="{y:.0f}" width="{length:.1f}" height="{BAR}" fill="{colour}"/>'


def bar_chart(title: str, series: list[str], sections: dict[str, list[dict[str, float]]]) -> str:
    """A section has, for each series, a ratio by name. Its rows are sorted by the first series."""
    largest = math.ceil(max(max(ratios.values()) for each in sections.values() for ratios in each))
    unit = (WIDTH - LEFT - RIGHT) / largest
    marks = [label(10, 20, title, 'font-size="14" font-weight="bold"')]
    for index, name in enumerate(series):
        x = LEFT + 110 * index
        marks += [bar(x, 30, 16, index), label(x + 22, 30 + BAR, name)]

    y = TOP
    for heading, columns in sections.items():
        marks.append(label(10, y + HEADING - 8, heading, 'font-weight="bold"'))
        y += HEADING
        for name, _ in sorted(columns[0].items(), key=lambda item: -item[1]):
            marks.append(label(LEFT - 8, y + BAR * len(series) / 2 + 4, name, 'text-anchor="end"'))
            for index, ratios in enumerate(columns):
                length = ratios[name] * unit
                figure = label(
                    LEFT + length + 4, y + BAR - 1, f"{ratios[name]:.2f}", 'font-size="9"'
                )
                marks += [bar(LEFT, y, length, index), figure]
                y += BAR
            y += GAP

    grid = []
    for ratio in range(1, largest + 1):
        at, colour = LEFT + ratio * unit, "#222" if ratio == 1 else "#ddd"
        grid.append(f'<path d="M{at:.0f} {TOP}V{y}" stroke="{colour}"/>')
        grid.append(label(at, TOP - 4, f"{ratio}x", 'text-anchor="middle"'))
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{y + 10}"'
            ' font-family="sans-serif" font-size="11" fill="#222">',
            '<rect width="100%" height="100%" fill="white"/>',
            *grid,
            *marks,
            "</svg>\n",
        ]
    )
