"""The examples in the manual and in docstrings run, and the manual names the whole public API."""

import doctest
import importlib
import inspect
import re
import runpy
from pathlib import Path

import pytest

import orbway as ow

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
MODULES_WITH_EXAMPLES = [
    ".".join(path.relative_to(ROOT / "src").with_suffix("").parts)
    for path in sorted((ROOT / "src").rglob("*.py"))
    if ">>> " in path.read_text(encoding="utf-8")
]


def examples(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.name)
def test_examples_in_the_manual_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    if page.name == "study.md":
        runpy.run_path(str(ROOT / "examples" / "hiking.py"))
    names = {}
    for example in examples(page):
        exec(compile(example, page.name, "exec"), names)
    assert names["ow"] is ow


@pytest.mark.parametrize("module", MODULES_WITH_EXAMPLES)
def test_examples_in_docstrings_give_what_they_show(module, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = doctest.testmod(importlib.import_module(module))
    assert result.attempted > 0
    assert result.failed == 0


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_in_the_manual_lead_somewhere(page):
    targets = re.findall(r"\]\(([^)#:]+)[)#]", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_manual_names_every_public_name_and_member():
    words = set(re.findall(r"\w+", " ".join(page.read_text(encoding="utf-8") for page in PAGES)))
    classes = [getattr(ow, name) for name in ow.__all__ if inspect.isclass(getattr(ow, name))]
    members = {name for kind in classes for base in kind.__mro__ if "orbway" in base.__module__ for name in vars(base)}
    assert {name for name in {*ow.__all__, *members} if not name.startswith("_")} - words == set()
