"""`scripts/compare page`."""

import json
import subprocess
import sys
from xml.etree import ElementTree

PAGE = (
    "Before\n<!-- summary -->\nold\n<!-- end -->\nBetween\n<!-- models -->\n<!-- end -->\nAfter\n"
)
SUITE = "".join(f'["{name}"]\nfile = "m.onnx"\ngroup = "g"\n' for name in ["a", "<b>", "failed"])
MODELS = {
    "a": {"tenon": {"ms": 1}, "ort": {"ms": 9}, "mnn": {"ms": 8}, "ncnn": {"problem": "wrong"}},
    "<b>": {"tenon": {"ms": 4}, "litert": {"ms": 2}},
    "failed": {"tenon": {"problem": "refused"}, "ort": {"ms": 1}},
}


def test_the_page_and_its_chart_hold_the_leads_over_the_fastest_rival(root, tmp_path):
    page, suite, figures = (tmp_path / name for name in ["p.md", "s.toml", "f.json"])
    page.write_text(PAGE)
    suite.write_text(SUITE)
    figures.write_text(json.dumps({"threads": 4, "models": MODELS}))
    command = [sys.executable, "-B", "-m", "compare", "page", page, figures, "--suite", suite]
    subprocess.run(command, cwd=root / "bench", check=True)

    assert [line for line in page.read_text().splitlines() if line and "--" not in line] == [
        "Before",
        "| networks | count | mean lead, 4 threads | least |",
        "| g | 2 | 2.00x | 0.50x |",
        "Between",
        "| model | ms, 4 threads | lead | fastest rival |",
        "| a | 1.00 | 8.00x | MNN |",
        r"| \<b> | 4.00 | 0.50x | LiteRT |",
        "After",
    ]
    labels = [element.text for element in ElementTree.parse(tmp_path / "p.svg").iter()]
    assert {"a", "8.00", "<b>", "0.50"} <= set(labels)
