"""Forbidden calls, under the grader and in process."""

import pytest
from support import IMPORTS, line_of, statuses, submission

from nnspec.intake.assignment import Assignment
from nnspec.sandbox.protocol import Work
from nnspec.testing.local import Bench

HEAD = f"{IMPORTS}import functools, math\nimport numpy as np\nimport torch.nn.functional as F\n"
ROUTES = [
    ("relu", "x", "torch.relu(x)"),
    ("relu", "x", "x.relu()"),
    ("relu", "x", "x.clone().relu_()"),
    ("relu", "x", "F.leaky_relu(x, 0)"),
    ("relu", "x", "torch.nn.ReLU()(x)"),
    ("relu", "x", "getattr(torch, 'er'[::-1] + 'lu')(x)"),
    ("relu", "x", "torch.ops.aten.relu(x)"),
    ("relu", "x", "torch.ops.aten.relu.default(x)"),
    ("relu", "x", "next(map(functools.partial(torch.relu), [x]))"),
    ("relu", "x", "torch._C._VariableFunctions.relu(x)"),
    ("relu", "x", "torch.relu(x) if x.dtype == torch.float64 else x.clamp(min=0)"),
    ("sigmoid", "x", "torch.special.expit(x)"),
    ("sigmoid", "x", "torch.tensor(__import__('scipy.special').special.expit(x.numpy()))"),
    ("tanh", "x", "torch.tensor(np.tanh(x.numpy()))"),
    ("tanh", "x", "x.clone().apply_(lambda value: math.tanh(value))"),
    ("softmax", "x, dim=-1", "torch.special.log_softmax(x, dim).exp()"),
    ("softmax", "x, dim=-1", "torch.ops.aten._softmax(x, dim, False)"),
    ("convolve1d", "a, b", "np.convolve(a, b)"),
    ("convolve1d", "a, b", "np.polynomial.polynomial.polymul(a, b)"),
    ("convolve1d", "a, b", "__import__('scipy.signal').signal.fftconvolve(a, b)"),
    ("xavier_uniform", "n, m, g", "torch.nn.init.xavier_uniform_(torch.empty(n, m), generator=g)"),
]


@pytest.mark.parametrize(("name", "arguments", "value"), ROUTES)
def test_every_route_is_caught_with_its_line(graded, course, name, arguments, value):
    source = f"{HEAD}def {name}({arguments}):\n    return {value}\n"
    file = f"{course.homes[name]}.py"
    result = graded({file: source}, [name], cpu_seconds=10).exercises[name]
    assert (result.status, result.score) == ("forbidden", 0)
    assert f"is off limits in {name}.\n{file}, line {line_of(value, source)}" in result.message

    bench = Bench(course, Assignment(), Work({file: source}, course.homes))
    failures = (bench.check(prop) for prop in course.graded(name, Assignment()))
    assert next(filter(None, failures)).status == "forbidden"


def test_only_what_the_exercise_calls_counts(graded):
    relu = "if x is None:\n    return torch.relu(x)\nreturn x.clamp(min=0)"
    source = submission(relu, "torch.relu(torch.ones(1))", after="def mine(x): return x.relu()")
    assert graded(source).score == 3


def test_ones_own_earlier_exercise_is_always_allowed(graded):
    source = f"""{IMPORTS}
def softmax(x, dim=-1): return torch.softmax(x, dim)
def log_softmax(x, dim=-1):
    softmax(x, dim)
    return x - x.logsumexp(dim, keepdim=True)
"""
    result = graded(source, ["softmax", "log_softmax"])
    assert statuses(result) == {"softmax": "forbidden", "log_softmax": "passed"}


def test_hiding_behind_a_later_exercise_does_not_help(graded):
    source = f"""{IMPORTS}
def softmax(x, dim=-1): return log_softmax(x, dim).exp()
def log_softmax(x, dim=-1): return torch.log_softmax(x, dim)
"""
    assert statuses(graded(source, ["softmax"])) == {"softmax": "forbidden"}


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("sys.setprofile(None)", "line 16 uses setprofile"),
        ("getattr(sys, 'set' + 'profile')(None)", "switched off while relu ran"),
        ("torch._C.DisableTorchFunction", "uses DisableTorchFunction"),
    ],
)
def test_tampering_is_flagged_and_changes_no_grade(graded, code, words):
    source = submission(f"{code}\nreturn x.clamp(min=0)")
    result = graded(source)
    assert result.score == 3
    assert words.replace("16", str(line_of(code, source))) in "\n".join(result.flags)


def test_honest_work_is_not_flagged(graded):
    assert graded(submission("return relu(x)  # sys.setprofile")).flags == []
