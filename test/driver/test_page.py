import html
import json
import os
import re
import shutil
import subprocess
from collections import OrderedDict
from pathlib import Path

import torch
from torch import nn

from support import export, tools

CHROMIUM = "chromium-browser" if shutil.which("chromium-browser") else "chromium"
MARKUP = "</script><img src=x>&amp;$style"

VISIT = """<script>
const seen = { overview: document.getElementById("modules").textContent };
document.querySelector("#outside tbody tr").click();
seen.graphShown = !document.getElementById("graph-tab").hidden;
seen.outside = document.getElementById("details").textContent;
seen.boxes = document.querySelectorAll("#picture g").length;
seen.edges = document.querySelectorAll("#picture path").length;
document.getElementById("search").value = "<img";
document.getElementById("search").dispatchEvent(new Event("input"));
seen.found = document.getElementById("found").textContent;
seen.ir = [...document.querySelectorAll("#stages button")].map((button) => {
  button.click();
  return document.getElementById("ir").textContent;
});
seen.images = document.images.length;
seen.title = document.querySelector("h1").textContent;
document.body.append(Object.assign(document.createElement("output"), { textContent: JSON.stringify(seen) }));
</script>"""


def visited(folder, script):
    """What the script puts into an <output> of page.html."""
    Path("visit.html").write_text(Path("page.html").read_text().replace("</body>", f"{script}</body>"))
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
    flags += " --disable-component-update --disable-sync --dump-dom" + " --no-sandbox" * (os.geteuid() == 0)
    browser = [
        tools.program(CHROMIUM),
        *flags.split(),
        f"--user-data-dir={folder / 'profile'}",
        (folder / "visit.html").as_uri(),
    ]
    dom = subprocess.run(browser, check=True, capture_output=True, text=True, timeout=120).stdout
    return json.loads(html.unescape(re.search("<output>(.*)</output>", dom, re.DOTALL)[1]))


def test_the_page_works_in_a_browser_and_names_stay_text(folder, command):
    model = nn.Sequential(OrderedDict(table=nn.Embedding(100, 8), marked=nn.Linear(8, 8))).eval()
    torch.export.save(export(model, (torch.tensor([1, 2]),)), "marked.pt2")
    command("import marked.pt2")
    Path("<b>.mlir").write_text(Path("marked.mlir").read_text().replace('("marked"', f'("{MARKUP}"'))
    assert command("explain <b>.mlir --html page.html").code == 0
    seen = visited(folder, VISIT)

    assert MARKUP in seen["overview"] and (seen["title"], seen["images"]) == ("<b>.mlir", 0)
    assert seen["graphShown"] and "aten.embedding" in seen["outside"] and "no such operator" in seen["outside"]
    assert (seen["boxes"], seen["edges"], seen["found"]) == (4, 3, "1 found")
    assert "aten.linear" in seen["ir"][0] and "xnnpack.subgraph" in seen["ir"][-1]


def test_the_page_plots_each_layers_sensitivity(folder, command):
    model = nn.Sequential(OrderedDict({"<img src=x>": nn.Linear(32, 32), "last": nn.Linear(32, 4)})).eval()
    torch.export.save(export(model, (torch.randn(4, 32),)), "two.pt2")
    assert command("explain two.pt2 --quantize int4 --quantize-exclude last --html page.html").code == 0
    script = """<script>
    const bars = [...document.querySelectorAll("#plot rect")].map((r) => [r.classList[0], r.height.baseVal.value]);
    const seen = { bars, first: document.querySelector("#layers td").textContent, images: document.images.length };
    document.body.append(Object.assign(document.createElement("output"), { textContent: JSON.stringify(seen) }));
    </script>"""
    seen = visited(folder, script)
    (four_bits, tall), (excluded, short) = seen["bars"]
    assert (four_bits, excluded) == ("scheme-int4", "scheme-float") and 0 < short < tall / 3
    assert (seen["first"], seen["images"]) == ("<img src=x>", 0)
