"""The source keeps the shape that the architecture guide describes."""

import ast
from collections import Counter, defaultdict
from graphlib import TopologicalSorter

import grimp

from tests.support.processes import ROOT

MAX_FILES = 15
PACKAGES = [
    ROOT / name / "longtake" / name for name in ("app", "core", "indexer", "ingest", "query")
]


def files(*folders):
    found = (path for folder in folders for path in folder.rglob("*") if path.is_file())
    return [path for path in found if "__pycache__" not in path.parts and path.name[0] != "."]


def test_no_folder_is_crowded():
    folders = (*PACKAGES, ROOT / "tests", ROOT / "benchmarks", ROOT / "docs")
    counts = Counter(path.parent for path in files(*folders) if path.name != "__init__.py")
    assert len(counts) > 50
    assert {folder: count for folder, count in counts.items() if count > MAX_FILES} == {}


def test_no_class_name_is_defined_twice():
    places = defaultdict(list)
    for path in (path for path in files(*PACKAGES) if path.suffix == ".py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ClassDef):
                places[node.name.lstrip("_")].append(path.name)
    assert "Library" in places
    assert {name: paths for name, paths in places.items() if len(paths) > 1} == {}


def test_no_folders_import_each_other():
    """Import-linter checks subfolders. This also counts the files that lie beside them."""
    graph = grimp.build_graph(*(f"longtake.{folder.name}" for folder in PACKAGES), cache_dir=None)

    def folder_of(module):
        parts = module.split(".")
        return module if ROOT.joinpath(parts[1], *parts).is_dir() else ".".join(parts[:-1])

    imported = defaultdict(set)
    for module in graph.modules:
        others = graph.find_modules_directly_imported_by(module)
        imported[folder_of(module)] |= set(map(folder_of, others)) - {folder_of(module)}
    assert "longtake.core.schema" in imported["longtake.core.storage"]
    TopologicalSorter(imported).prepare()  # Raises an error that names a cycle.
