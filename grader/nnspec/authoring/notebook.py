"""The exercises as one notebook, made from the same text as the files."""

import ast
from collections.abc import Collection, Iterator

import nbformat
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from nnspec.authoring.template import spans

_INTRODUCTION = """\
Write each exercise in its cell and run it, then run the `check` cell below it. The rules for all
exercises are in README.md. An exercise that you have also written in its `.py` file counts there.

On Colab, first upload the handout's zip file with the folder icon on the left."""
_SET_UP = """\
import importlib.util
import pathlib
import shutil

if not pathlib.Path("spec_tests").is_dir():
    for archive in pathlib.Path().glob("*.zip"):
        shutil.unpack_archive(archive)
if not all(map(importlib.util.find_spec, ["hypothesis", "msgspec", "pytest", "torch"])):
    %pip install -q -r requirements.txt

from nnspec.testing.notebook import check"""


def notebook(title: str, files: dict[str, str], exercises: Collection[str]) -> str:
    cells = [new_markdown_cell(f"# {title}\n\n{_INTRODUCTION}"), new_code_cell(_SET_UP)]
    for file, source in files.items():
        cells += _chapter(file, source, exercises)
    for index, cell in enumerate(cells):
        cell.id = f"cell-{index}"  # Not random, so that the same course gives the same bytes.
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    return nbformat.writes(new_notebook(cells=cells, metadata={"kernelspec": kernel})) + "\n"


def _chapter(file: str, source: str, exercises: Collection[str]) -> Iterator[nbformat.NotebookNode]:
    tree = ast.parse(source)
    about = ast.get_docstring(tree)
    yield new_markdown_cell(f"## {file.removesuffix('.py')}\n\n{about or ''}".strip())
    position = sum(map(len, source.splitlines(True)[: tree.body[0].end_lineno])) if about else 0
    for name, span in spans(source).items():
        if name in exercises:
            if given := source[position : span.start].strip():
                yield new_code_cell(given)
            yield new_code_cell(source[span])
            yield new_code_cell(f'check("{name}")')
            position = span.stop
    if given := source[position:].strip():
        yield new_code_cell(given)
