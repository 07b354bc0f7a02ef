"""`make docs`: writes the API reference from the docstrings, and fails if a public name or member has none."""

import ast
import inspect
import re
import sys
import textwrap
from collections.abc import Iterator
from pathlib import Path

from pdoc import doc, doc_ast, render

import orbway

INTRODUCTION = """
Start at `World` or `load`, then `Navigator` for routes and `Simulation` for water, weather and movers.
Lengths are metres, times are seconds and angles are radians. Latitude and longitude are degrees.

| In a signature | Stands for |
|---|---|
| `Cell` | (x, y) or (x, y, level); a `NavNode`, `LatLon`, `Point` or `MapPoint`; or a name in `World.places` |
| `Cells` | one cell, a list or an (n, k) array of cells, or a boolean mask shaped like the ground |
| `Ints`, `Floats`, `Array` | a NumPy array of int64, of float64, or of any type |
| `Position` | three numbers in any one unit |
"""
FIRST = ["World", "load", "save", "plot", "Navigator", "Walker", "Route", "CostField", "Simulation", "Movers"]
"""What most programs use. The rest follow by name, and then the errors."""
MADE_BY_USERS = {"ChunkFlowDirections", "Navigator", "PlanetTerrain", "Simulation", "Walker"}
"""The classes whose constructors are public, besides the named tuples."""
_PUBLIC_NAME = re.compile(rf"\b(?<!\.)({'|'.join(orbway.__all__)})\b")


class _AsWritten(str):
    """An annotation as the source has it. Evaluated, one such as ArrayLike fills a screen with private names."""

    def __repr__(self) -> str:
        return _PUBLIC_NAME.sub(r"orbway.\1", self.strip("'"))


def public_api() -> doc.Module:
    """What pdoc finds in the package, less all that is private."""
    # pdoc looks only at what a module holds, and the package imports its names on first use.
    vars(orbway).update({name: getattr(orbway, name) for name in orbway.__all__})
    stub = ast.parse(Path(orbway.__file__).with_suffix(".pyi").read_text(encoding="utf-8"))
    homes = {line.names[0].name: f"orbway.{line.module}" for line in stub.body if isinstance(line, ast.ImportFrom)}
    # It looks for a class's source in the module that the class claims.
    for name in filter(lambda name: inspect.isclass(getattr(orbway, name)), homes):
        getattr(orbway, name).__module__ = homes[name]
    api = doc.Module(orbway)
    api.docstring += "\n" + INTRODUCTION
    for name, home in homes.items():
        if (entry := api.members[name]).kind == "variable":
            entry.docstring = doc_ast.walk_tree(sys.modules[home]).var_docstrings.get(name, "")
    for entry in api.classes:
        _flatten(entry)
    for entry in entries(api):
        _restate(entry)
    rest = sorted(api.members.keys() - FIRST, key=lambda name: (name.endswith("Error"), name.lower()))
    api.own_members = [api.members[name] for name in FIRST + rest]
    return api


def entries(api: doc.Module) -> Iterator[doc.Doc]:
    for entry in api.own_members:
        yield entry
        yield from getattr(entry, "own_members", ())


def undocumented(api: doc.Module) -> list[str]:
    """A constructor is described by its class. The text that Python gives a named tuple's field doesn't count."""
    described = (entry for entry in entries(api) if entry.name != "__init__")
    return [entry.qualname for entry in described if re.fullmatch(r"(Alias for field number \d+)?", entry.docstring)]


def _flatten(kind: doc.Class) -> None:
    """Give a class the members of its private bases as its own, and its fields the lines that list them."""
    shown = {name for name in kind.members if not name.startswith("_")}
    if kind.name in MADE_BY_USERS or (issubclass(kind.obj, tuple) and kind.obj.__base__ is tuple):
        shown.add("__init__")
    ours = (member for member in kind.members.values() if member.taken_from[0].startswith("orbway"))
    kind.own_members, kind.inherited_members = [member for member in ours if member.name in shown], {}
    kind.bases = [
        ("orbway", name, name) if module.startswith("orbway") else (module, name, name)
        for module, name, _ in kind.bases
        if name in orbway.__all__ or not module.startswith("orbway")
    ]
    for member in kind.own_members:
        if member.name == "__init__":
            member.docstring = ""
        if line := re.search(rf"^- {member.name}: (.*(\n  .*)*)\n?", kind.docstring, re.MULTILINE):
            member.docstring, kind.docstring = line[1][0].upper() + line[1][1:], kind.docstring.replace(line[0], "")
        if annotation := doc_ast.walk_tree(_home(kind, member)).annotations.get(member.name):
            member.annotation = annotation if annotation is doc.empty else _AsWritten(annotation)


def _home(kind: doc.Class, member: doc.Doc) -> type:
    return next(base for base in kind.obj.__mro__ if member.taken_from[1].startswith(f"{base.__qualname__}."))


def _restate(entry: doc.Doc) -> None:
    """Take a function's or a property's annotations from its source, and drop the decorators that are ours."""
    entry.decorators = [name for name in getattr(entry, "decorators", ()) if name == "@classmethod"]
    if entry.kind == "class":
        return
    written = {}
    if entry.source:
        function = ast.parse(textwrap.dedent(entry.source)).body[0]
        nodes = {node.arg: node.annotation for node in ast.walk(function.args) if isinstance(node, ast.arg)}
        nodes["return"] = None if entry.name == "__init__" else function.returns
        written = {name: _AsWritten(ast.unparse(node)) for name, node in nodes.items() if node}
    if entry.kind == "variable":
        entry.annotation = written.get("return", entry.annotation)
        return
    empty, signature = inspect.Parameter.empty, entry.signature
    parameters = [part.replace(annotation=written.get(name, empty)) for name, part in signature.parameters.items()]
    entry.signature = signature.replace(parameters=parameters, return_annotation=written.get("return", empty))


if __name__ == "__main__":
    api, page = public_api(), Path(sys.argv[1])
    render.configure(docformat="markdown", show_source=False, search=False, footer_text=f"Orbway {orbway.__version__}")
    page.parent.mkdir(parents=True, exist_ok=True)
    page.write_text(render.html_module(api, {"orbway": api}), encoding="utf-8")
    print(f"Wrote {page}")
    if missing := undocumented(api):
        sys.exit(f"These have no docstring: {', '.join(missing)}.")
