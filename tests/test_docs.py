"""The examples in the manual and in docstrings run, and the manual and the reference cover the whole public API."""

import ast
import contextlib
import doctest
import html
import importlib
import inspect
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

import orbway as ow

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
TUTORIALS = {"game": "colony", "study": "hiking", "planet": "rover", "mine": "mine"}
"""Each tutorial, and the program in examples/ that it goes through."""
MODULES_WITH_EXAMPLES = [
    ".".join(path.relative_to(ROOT / "src").with_suffix("").parts)
    for path in sorted((ROOT / "src").rglob("*.py"))
    if ">>> " in path.read_text(encoding="utf-8")
]


def examples(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)


def public_members():
    """Pairs of a class's name and a member's."""
    return {
        (name, member)
        for name in ow.__all__
        if inspect.isclass(kind := getattr(ow, name))
        for base in kind.__mro__
        if "orbway" in base.__module__
        for member in vars(base)
        if not member.startswith("_")
    }


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.name)
def test_examples_in_the_manual_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    if page.name == "study.md":
        runpy.run_path(str(ROOT / "examples" / "hiking.py"))
        (tmp_path / "hiking.png").unlink()
    names = {}
    for example in examples(page):
        exec(compile(example, page.name, "exec"), names)
    assert names["ow"] is ow
    assert page.stem not in TUTORIALS or (tmp_path / f"{TUTORIALS[page.stem]}.png").is_file()


@pytest.mark.parametrize(("tutorial", "program"), TUTORIALS.items())
def test_a_tutorial_has_the_code_of_its_example(tutorial, program):
    """But for the imports, and what the example does to make its inputs."""
    shown = "".join(examples(ROOT / "docs" / f"{tutorial}.md"))
    written = (ROOT / "examples" / f"{program}.py").read_text(encoding="utf-8")
    assert shown[shown.index("\nworld = ") :].split() == written[written.index("\nworld = ") :].split()


@pytest.mark.parametrize("module", MODULES_WITH_EXAMPLES)
def test_examples_in_docstrings_give_what_they_show(module, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    module = importlib.import_module(module)
    # doctest passes over a class that claims another module, as the public ones do.
    for name in re.findall(r"^class (\w+)", inspect.getsource(module), re.MULTILINE):
        monkeypatch.setattr(getattr(module, name), "__module__", module.__name__)
    result = doctest.testmod(module)
    assert result.attempted > 0
    assert result.failed == 0


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_in_the_manual_lead_somewhere(page):
    targets = re.findall(r'(?:\]\(|src="|href=")([^)#:"]+)[)#"]', page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_to_headings_find_them(page):
    def anchors(target):
        headings = re.findall(r"^#+ (.*)", (page.parent / target).read_text(encoding="utf-8"), re.MULTILINE)
        return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]

    links = re.findall(r"\]\(([^)#:]*)#([^)]+)\)", page.read_text(encoding="utf-8"))
    assert [(target, anchor) for target, anchor in links if anchor not in anchors(target or page.name)] == []


def test_the_manual_names_every_public_name():
    words = set(re.findall(r"\w+", " ".join(page.read_text(encoding="utf-8") for page in PAGES)))
    assert set(ow.__all__) - words == set()


def shown_signatures():
    """The calls in the manual's prose that are made of bare names and defaults, with the functions of that name."""
    owners = [ow, *(kind for name in ow.__all__ if inspect.isclass(kind := getattr(ow, name)))]
    for page in PAGES:
        for name, text in re.findall(r"`(?:[\w.]+\.)?(\w+)\(([^`]+)\)`", page.read_text(encoding="utf-8")):
            functions = [each for owner in owners if callable(each := getattr(owner, name, None))]
            parameters = re.sub("=(?=,|$)", "=...", text)
            with contextlib.suppress(SyntaxError):
                yield (
                    page.name,
                    name,
                    ast.parse(f"def f({parameters}): ...").body[0].args,
                    functions,
                )


def fits(shown, function):
    """Every option is there with its default, and one that follows a bare name in the manual may be positional."""
    real = {name: each for name, each in inspect.signature(function).parameters.items() if name != "self"}
    takes_any = any(each.kind is each.VAR_KEYWORD for each in real.values())
    positional = [each for each in real.values() if each.kind <= each.VAR_POSITIONAL]
    bare = len(shown.args) - len(shown.defaults)
    options = [
        *zip(shown.args[bare:], shown.defaults, strict=True),
        *zip(shown.kwonlyargs, shown.kw_defaults, strict=True),
    ]
    for option, value in options:
        if option.arg not in real and not takes_any:
            return False
        # A value that is the default marks a signature, in which only a star may begin the keywords.
        is_default = option.arg in real and getattr(value, "value", ...) == real[option.arg].default
        if is_default and (real[option.arg] in positional) != (option in shown.args):
            return False
    return bare <= len(positional) or any(each.kind is each.VAR_POSITIONAL for each in positional)


def test_the_signatures_in_the_manual_are_true():
    checked = [each for each in shown_signatures() if each[-1]]
    assert len(checked) > 30
    wrong = [
        (page, name, ast.unparse(shown))
        for page, name, shown, functions in checked
        if not any(fits(shown, f) for f in functions)
    ]
    assert wrong == []
    assert not fits(ast.parse("def f(cell, max_distance=None): ...").body[0].args, ow.Navigator.snap)


def test_the_map_of_the_code_names_files_that_exist():
    named = re.findall(r"`(?:\.\./)?([\w/]+\.py)`", (ROOT / "docs" / "code.md").read_text(encoding="utf-8"))
    files = [path.as_posix() for folder in ("src", "tests", "tools") for path in (ROOT / folder).rglob("*.py")]
    assert [name for name in named if not any(file.endswith(f"/{name}") for file in files)] == []


def run_python(*arguments):
    """pdoc changes the modules that it reads, so it gets a process of its own."""
    return subprocess.run([sys.executable, *arguments], cwd=ROOT, capture_output=True, text=True)


def test_the_reference_describes_every_public_name_and_member_and_nothing_private(tmp_path):
    result = run_python("-m", "tools.reference", tmp_path / "reference.html")
    assert result.returncode == 0, result.stderr
    page = (tmp_path / "reference.html").read_text(encoding="utf-8")
    described = re.findall(r'<a class="headerlink" href="#([\w.]+)"></a>\s*<div class="docstring">', page)
    assert {*ow.__all__, *map(".".join, public_members())} - set(described) == set()
    text = html.unescape(re.sub("<[^>]*>", "", page[page.index("<body") :]))
    assert set(re.findall(r"\b_[A-Za-z]\w*", text)) == set()


def test_the_reference_fails_for_members_without_a_docstring(tmp_path):
    program = (
        "import orbway as ow, runpy; ow.Route.speed = property(lambda route: 1); ow.Tile.LAVA = 12;"
        "runpy.run_module('tools.reference', run_name='__main__')"
    )
    result = run_python("-c", program, tmp_path / "reference.html")
    assert result.returncode == 1
    assert result.stderr.endswith("These have no docstring: Route.speed, Tile.LAVA.\n")
