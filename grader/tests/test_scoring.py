import pytest
from support import REFERENCE, statuses, submission

from nnspec.authoring.template import stubs
from nnspec.intake.assignment import Assignment
from nnspec.testing.scoring import PASSED, Verdict, settle, total


def test_the_right_shape_alone_pays_nothing(graded):
    relu = graded(submission("return torch.zeros_like(x)")).exercises["relu"]
    assert (relu.status, relu.score) == ("failed", 0)
    assert {p.status for p in relu.properties[1:]} == {"not run"}


@pytest.mark.parametrize(
    ("body", "lost", "score"),
    [
        ("return x.clamp(0, 1000)", ["any_magnitude", "rules[gradient]"], 0.71),
        ("return x.clamp(min=0).detach()", ["rules[gradient]"], 0.96),
        ("return x.clamp(min=0).double()", ["rules[dtype]"], 0.96),
        ("return x.data.clamp_(min=0)", ["rules[unchanged]", "rules[gradient]"], 0.92),
        ("return x.view(-1).clamp(min=0).view(x.shape)", ["rules[layout]"], 0.96),
        ("return x.maximum(torch.zeros(x.shape, dtype=x.dtype))", ["rules[device]"], 0.96),
    ],
)
def test_points_are_split_over_properties_and_the_shared_checks_weigh_one(
    graded, body, lost, score
):
    relu = graded(submission(body)).exercises["relu"]
    failed = [p.name.removeprefix("test_relu_") for p in relu.properties if p.message]
    assert (failed, relu.score) == (lost, score)


def test_a_nan_is_not_blamed_on_layout_or_state(graded):
    source = "def softmax(x, dim=-1): return x.exp() / x.exp().sum(dim, keepdim=True)"
    failed = [p.name for p in graded(source).exercises["softmax"].properties if p.message]
    assert [name for name in failed if "rules" in name] == ["test_softmax_rules[gradient]"]


def test_stubs_absent_functions_and_absent_files_are_missing(graded):
    for work in (stubs(REFERENCE), {"activations.py": ""}, {}):
        result = graded(work)
        assert (set(statuses(result).values()), result.score) == ({"missing"}, 0)


def test_calling_a_stub_names_it(graded):
    source = submission("return helper(x)", after="def helper(x):\n    raise NotImplementedError")
    assert "relu calls helper, which is not written yet" in graded(source).exercises["relu"].message


def test_rounding_never_gives_full_marks_for_a_failure(course):
    verdicts = dict.fromkeys(course.graded("relu", Assignment()), PASSED)
    assert settle(0.125, verdicts) == (PASSED, 0.125)
    verdicts[list(verdicts)[-1]] = Verdict("failed")
    assert settle(0.1, verdicts)[1] == 0.09


def test_totals_have_no_rounding_noise():
    assert repr(total([0.1, 0.2, 0.96, 0.07])) == "1.33"
