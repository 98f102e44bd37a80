"""Every public function documents its parameters and has an example, and every example runs."""

import doctest
import inspect
import re
from importlib import import_module
from pathlib import Path

import pytest

import napari_sketchedges as se

ROOT, PACKAGE = Path(__file__).resolve().parents[1], Path(se.__file__).parent
MANUAL_IMPORT = re.compile(r"^ *from (napari_sketchedges[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)


def public_names():
    """Each module and name: those of the package, of every `__all__` in it, and those that the manual imports."""
    for path in sorted(PACKAGE.rglob("__init__.py")):
        if "__all__" in path.read_text(encoding="utf-8"):
            module = import_module(".".join(path.parent.relative_to(PACKAGE.parent).parts))
            yield from ((module, name) for name in module.__all__)
    for page in [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]:
        for module, names in MANUAL_IMPORT.findall(page.read_text(encoding="utf-8")):
            for name in re.findall(r"(\w+)(?: as \w+)?", re.sub("#.*", "", names)):
                yield import_module(module), name


def name_of(item):
    return f"{item.__module__.removeprefix('napari_sketchedges.')}.{item.__name__}"


def section(item, title):
    """The text under one heading of a docstring in NumPy's style."""
    parts = re.split(r"(?m)^(\w[\w ]*)\n-{3,}$", inspect.getdoc(item) or "")
    return dict(zip(parts[1::2], parts[2::2], strict=True)).get(title, "")


def examples(item):
    """Those of a function, or of a class and its methods. As in scikit-image, they see their module's names."""
    found = doctest.DocTestFinder().find(item, module=inspect.getmodule(item))
    return [test for test in found if test.examples]


FOUND = [getattr(module, name) for module, name in public_names()]
CLASSES = sorted({item for item in FOUND if inspect.isclass(item)}, key=name_of)
FUNCTIONS = sorted({item for item in FOUND if inspect.isfunction(inspect.unwrap(item))}, key=name_of)


def test_each_source_of_public_names_is_searched():
    assert {"train", "annotated_windows", "write_scores_csv"} <= {function.__name__ for function in FUNCTIONS}
    assert se.Model in CLASSES


@pytest.mark.parametrize("function", FUNCTIONS, ids=name_of)
def test_a_public_function_documents_each_parameter_and_has_an_example(function):
    entries = re.findall(r"(?m)^(\S[^:\n]*)(?::.*)?\n +\S", section(function, "Parameters"))
    documented = {name for entry in entries for name in re.findall(r"\w+", entry)}
    assert documented == set(inspect.signature(function).parameters), "each parameter needs an entry and a description"
    assert ">>>" in section(function, "Examples"), "it needs an Examples section"


@pytest.mark.parametrize("cls", CLASSES, ids=name_of)
def test_a_public_class_says_what_it_is(cls):
    # A dataclass or a named tuple without a docstring is given its signature as one.
    assert cls.__doc__ and not cls.__doc__.startswith(f"{cls.__name__}(")


@pytest.mark.parametrize("item", [item for item in FUNCTIONS + CLASSES if examples(item)], ids=name_of)
def test_examples_run(item, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runner, report = (
        doctest.DocTestRunner(verbose=False, optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE),
        [],
    )
    for test in examples(item):
        runner.run(test, out=report.append)
    assert not runner.failures, "".join(report)
