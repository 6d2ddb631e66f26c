"""Prints the chart of docs/performance.md as SVG, from that page's table of four Pythons."""

import re
from pathlib import Path

PAGE = Path(__file__).resolve().parents[1] / "docs" / "performance.md"
COLOURS = {"ccache": "#9aa3ad", "sccache": "#9aa3ad", "kernelwheel": "#1f6feb"}
LEFT, LONGEST, ROW, WIDTH = 110, 440, 22, 680


def table() -> list[dict[str, str]]:
    section = PAGE.read_text().split("## Four Pythons\n")[1]
    head, _, *rows = section[section.index("\n|") + 1 :].split("\n\n")[0].splitlines()

    def cells(line: str) -> list[str]:
        return [cell.strip() for cell in line.strip("|").split("|")]

    return [dict(zip(cells(head), cells(row), strict=True)) for row in rows]


def seconds(cell: str) -> float:
    return float(re.sub(r"[^\d.]", "", cell))


def main() -> None:
    rows = table()
    scale = LONGEST / max(seconds(row[side]) for row in rows for side in COLOURS)
    shapes = ['<text x="16" y="26" font-size="15">Four Pythons, cold cache, 2 cores</text>']
    y = 36
    for row in rows:
        y += ROW
        shapes.append(f'<text x="16" y="{y}" font-weight="bold">{row["Project"]}</text>')
        for side, colour in COLOURS.items():
            y += ROW
            length = round(seconds(row[side]) * scale)
            shapes += [
                f'<text x="{LEFT - 8}" y="{y}" text-anchor="end">{side}</text>',
                f'<rect x="{LEFT}" y="{y - 13}" width="{length}" height="17" fill="{colour}"/>',
                f'<text x="{LEFT + length + 6}" y="{y}">{row[side]}</text>',
            ]
        y += ROW // 2
    print(f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{y + 8}"', end=" ")
    print('font-family="sans-serif" font-size="13" fill="#1f2328">')
    print('<rect width="100%" height="100%" fill="white"/>', *shapes, "</svg>", sep="\n")


if __name__ == "__main__":
    main()
