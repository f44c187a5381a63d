"""Fits pages that are written to be read in the repository to the site that MkDocs builds."""

import posixpath
import re
import shutil
import tomllib
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.plugins import event_priority, get_plugin_logger
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page

ROOT = Path(__file__).parent.parent
AT_THE_ROOT = {"README.md": "index.md", "CHANGELOG.md": "changelog.md", "CONTRIBUTING.md": "contributing.md"}
"""Pages from outside docs/, with their names in the site."""
CODE_OR_LINK = re.compile(
    r"^```(?s:.*?)^```|(?P<code>`[^`\n]*`)|\[(?P<label>[^][]*)\]\((?P<path>[\w./-]+)(?P<anchor>#[\w-]+)?\)",
    re.MULTILINE,
)

log = get_plugin_logger("hooks")


@event_priority(100)  # before mkdocstrings looks for it
def on_config(config: MkDocsConfig) -> None:
    """The API reference needs the package as one tree, as it is installed."""
    tree = ROOT / "build" / "manual-source"
    shutil.rmtree(tree, ignore_errors=True)
    folders = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["tool"]["setuptools"]["package-dir"]
    for package, folder in sorted(folders.items()):
        shutil.copytree(ROOT / folder, tree.joinpath(*package.split(".")), ignore=shutil.ignore_patterns("__pycache__"))


def on_files(files: Files, config: MkDocsConfig) -> Files:
    for source, name in AT_THE_ROOT.items():
        files.append(File.generated(config, name, abs_src_path=str(ROOT / source)))
    return files


def on_page_markdown(markdown: str, page: Page, config: MkDocsConfig, files: Files) -> str:
    """The site has no source files, so a link to one becomes its label, with the path as a tooltip."""
    folder = "" if page.file.src_uri in AT_THE_ROOT.values() else "docs"

    def in_site(found: re.Match[str]) -> str:
        if found["code"]:  # a table in the repository needs its bars escaped even there
            return found["code"].replace("\\|", "|")
        if not found["path"]:
            return found[0]
        path = posixpath.normpath(posixpath.join(folder, found["path"]))
        name = AT_THE_ROOT.get(path, posixpath.relpath(path, "docs"))
        if not (ROOT / path).exists():
            log.warning(f"{page.file.src_uri} links to {path}, which does not exist")
        if name in files.src_uris and not name.endswith(".py"):
            return f"[{found['label']}]({name}{found['anchor'] or ''})"
        return f'<abbr title="{path}">{found["label"]}</abbr>'

    return CODE_OR_LINK.sub(in_site, markdown)
