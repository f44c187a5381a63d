"""The reference pages are current, and the docs' links and examples of IR hold."""

import re
import runpy
from pathlib import Path

import pytest
from xdsl.parser import Parser
from xdsl.xdsl_opt_main import xDSLOptMain

ROOT = Path(__file__).parent.parent
GENERATE = runpy.run_path(str(ROOT / "docs" / "generate.py"))


@pytest.mark.parametrize("page", GENERATE["PAGES"])
def test_generated_page_is_current(page):
    current = (ROOT / "docs" / page).read_text("utf-8") == GENERATE["render"](page)
    assert current, f"docs/{page} is stale; run `python docs/generate.py`"


def test_links_lead_to_files():
    links = [
        (page, target)
        for page in [*ROOT.glob("*.md"), *(ROOT / "docs").glob("*.md")]
        for target in re.findall(r"\]\(([\w./-]+)(?:#[\w-]+)?\)", page.read_text("utf-8"))
    ]
    assert links
    assert [f"{page.name}: {target}" for page, target in links if not (page.parent / target).exists()] == []


@pytest.mark.parametrize(
    "page", ["ir.md", "architecture.md", "extending.md", "quantization.md", "generated-kernels.md"]
)
def test_examples_of_ir_verify(page):
    examples = re.findall(r"```mlir\n(.*?)```", (ROOT / "docs" / page).read_text("utf-8"), re.DOTALL)
    assert examples
    for text in examples:
        Parser(xDSLOptMain(args=[]).ctx, text).parse_module().verify()
