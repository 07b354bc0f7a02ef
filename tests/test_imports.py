from graphlib import TopologicalSorter

import pytest


@pytest.fixture(scope="module")
def graph():
    """With the imports inside functions, and those for type checkers."""
    return pytest.importorskip("grimp").build_graph("orbway", cache_dir=None)


def test_imports_make_no_circle(graph):
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert set(TopologicalSorter(imports).static_order()) == graph.modules


def test_only_a_notebooks_pictures_reach_up_through_the_public_names(graph):
    upper = ("orbway.cli", "orbway.viewer", "orbway.render", "orbway.formats")
    users = graph.find_modules_that_directly_import("orbway")
    assert {module for module in users if not module.startswith(upper)} == {"orbway._notebook"}
