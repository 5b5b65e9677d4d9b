"""The page of `tenon plan --html`, as Chromium draws it."""

import html
import itertools
import json
import random
import re
import shutil
import subprocess

import numpy as np
import pytest
from small_models import chain, model, node

BROWSER = [
    *("chromium", "--headless", "--no-sandbox", "--disable-gpu", "--window-size=1300,800"),
    *("--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND", "--dump-dom"),
]
# Does what a reader would, and leaves what it sees in an element of its own.
READER = """<script>
const all = (selector) => [...document.querySelectorAll(selector)];
const field = document.getElementById("search");
field.value = %s;
field.dispatchEvent(new Event("input"));
field.dispatchEvent(new KeyboardEvent("keydown", {key: "Enter"}));
const place = (element) => element.querySelector(".box").getBoundingClientRect();
const seen = JSON.stringify({
  names: all(".node title").map((title) => title.textContent),
  colours: all(".node .box").map((box) => getComputedStyle(box).stroke),
  places: all(".node").map(place),
  edges: all(".edge").filter((edge) => edge.getTotalLength() > 0).length,
  transfers: all(".transfer").length,
  lit: all(".node:not(.dimmed)").length,
  selected: all(".node.selected").map(place),
  details: document.getElementById("details").innerText,
  foreign: all("img, b").length + performance.getEntriesByType("resource").length,
});
document.body.appendChild(document.createElement("output")).textContent = seen;
</script>"""

pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="there is no chromium")


@pytest.fixture
def view(cli, tmp_path):
    def draw(source, query, *options):
        (tmp_path / "m.onnx").write_bytes(source)
        page = tmp_path / "plan.html"
        cli("plan", tmp_path / "m.onnx", "--html", page, *options)
        page.write_text(page.read_text() + READER % json.dumps(query))
        command = [*BROWSER, f"--user-data-dir={tmp_path / 'profile'}", page.as_uri()]
        dom = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        return json.loads(html.unescape(re.findall("<output>(.*)</output>", dom)[-1]))

    return draw


def test_nodes_show_their_backend_shapes_time_and_refusals(view, built_plugin, tmp_path):
    names = ["</script><b>bold</b>", "<img src=x onerror=\"document.write('')\">", "<!-- {PLAN} é"]
    (tmp_path / "c.toml").write_text('[operators]\nunary.tanh = ["faulty", "faulty_twin"]')
    seen = view(
        chain(["Sin", "Tanh", "Cos"], names),
        "not on faulty",
        *("--config", tmp_path / "c.toml", "--option", "faulty.fault=claims_nothing"),
        *("--plugin", built_plugin("faulty"), "--plugin", built_plugin("faulty_twin")),
    )
    assert (seen["names"], seen["foreign"]) == (names, 0)
    assert seen["colours"][0] == seen["colours"][2] != seen["colours"][1]
    assert (seen["edges"], seen["transfers"], seen["lit"]) == (4, 2, 1)
    for part in (names[1], "unary.tanh on faulty_twin", "float32 4", "s alone", "Not on faulty: "):
        assert part in seen["details"]


def test_a_thousand_nodes_do_not_overlap_and_can_be_found(view):
    draw, nodes, tensors = random.Random(1), [], ["x"]
    for i in range(500):
        nodes.append(node("Sin", [draw.choice(tensors[-6:])], [f"s{i}"], f"side {i}."))
        nodes.append(node("Add", [tensors[-1], f"s{i}"], [f"t{i}"], f"sum {i}."))
        tensors.append(f"t{i}")
    form = (np.float32, [4])
    seen = view(model(nodes, {"x": form}, {"t499": form}), "sum 400.")
    assert len(seen["names"]) > 800
    places = sorted((place["top"], place["left"], place["right"]) for place in seen["places"])
    assert all(a[0] < b[0] or a[2] <= b[1] for a, b in itertools.pairwise(places))
    (found,) = seen["selected"]
    assert 0 < found["top"] < 800
    assert 0 < found["left"] < 1300
    assert found["width"] > 200
