import ast
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import REFERENCE

from nnspec.sandbox.statements import split

FILES = ["activations.py", "mlp.py", "convolution.py"]
SLIPS = {
    "an opening bracket": lambda line: line + " (",
    "a closing bracket": lambda line: line + ")",
    "a quote": lambda line: line + ' "',
    "a triple quote": lambda line: line + ' """',
    "a lost colon": lambda line: line.removesuffix(":"),
    "a space too many": lambda line: " " + line,
    "a space too few": lambda line: line.removeprefix(" "),
    "no indent": lambda line: line.lstrip(),
    "a tab": lambda line: "\t" + line.lstrip(),
}


def working(source):
    return {name for each in split(source, "f.py") if each.code for name in each.names}


@pytest.mark.parametrize("slip", SLIPS)
@pytest.mark.parametrize("file", FILES)
def test_a_slip_in_one_definition_spares_all_others(file, slip):
    source = REFERENCE[file]
    nodes = [n for n in ast.parse(source).body if isinstance(n, ast.FunctionDef | ast.ClassDef)]
    everything, draw = working(source), random.Random(f"{file} {slip}")
    for node in nodes:
        for index in [node.lineno - 1, *draw.sample(range(node.lineno, node.end_lineno), 3)]:
            lines = source.split("\n")
            lines[index] = SLIPS[slip](lines[index])
            assert everything - working("\n".join(lines)) <= {node.name}, f"line {index + 1}"


@settings(max_examples=300, derandomize=True, database=None, deadline=None)
@given(
    st.lists(
        st.sampled_from(
            [
                "def f():",
                "@d",
                "(",
                ")",
                '"""',
                "\\",
                " ",
                "\n",
                "\n",
                "x",
                "else:",
                "#",
                "\f",
                "return",
            ]
        )
    )
)
def test_any_text_splits_into_statements_that_work_or_say_why_not(pieces):
    source = "".join(pieces)
    for each in split(source, "f.py"):
        assert (each.code is None) != (each.error is None)
        assert 1 <= each.line <= source.count("\n") + 1


def test_valid_constructs_survive_an_error_elsewhere():
    source = '''from __future__ import annotations
text = """
def inside_a_string(:
"""
numbers = [
1,
]
if text:
    branch = 1
else:
    branch = 2
def broken(:
    pass
@staticmethod
def decorated(x: NotYetDefined): return 1
'''
    scope = {}
    statements = split(source, "f.py")
    for each in statements:
        exec(each.code or "", scope)
    assert (scope["numbers"], scope["branch"], type(scope["decorated"])) == ([1], 1, staticmethod)
    assert [(each.names, each.error.lineno) for each in statements if each.error] == [
        (("broken",), 12)
    ]


def test_a_line_that_lost_its_indent_is_its_functions_error():
    [f, g] = split("def f(x):\n    y = x\nreturn y\n\ndef g(): pass\n", "f.py")
    assert (f.names, f.error.lineno, g.error) == (("f",), 3, None)
