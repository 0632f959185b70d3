import pytest
from support import write_files

from nnspec.authoring.audit import mutated, subjects
from nnspec.authoring.mistakes import Mistake
from nnspec.errors import AuthoringError

REFERENCE = """def triple(x):
    # BEGIN SOLUTION
    return max(3 * x, 0)
    # END SOLUTION
"""
TESTS = """from nnspec.testing import Exercise
triple = Exercise("triple")
@triple.basic
def test_triple(solution):
    assert solution.triple(2) == 6
"""
HIDDEN = """from ..test_work import triple
@triple.property
def test_negative(solution):
    assert solution.triple(-1) == 0
"""
MISTAKES = """[[triple]]
name = "never-zero"
when = "negative results are kept"
edits = [["max(3 * x, 0)", "3 * x"]]
"""


def test_survivors_and_refusals_fail_the_audit_until_they_are_mended(run, tmp_path):
    files = {"spec_tests/__init__.py": "", "spec_tests/test_work.py": TESTS}
    files |= {"reference/work.py": REFERENCE, "reference/mistakes/work.toml": MISTAKES}
    write_files(tmp_path, files | {"reference/alternatives/work.py": "def triple(x): return x"})
    done = run("nnspec", "audit", "--course", ".")
    assert done.returncode == 1
    assert "Survived on seed(s) [0]: triple: never-zero" in done.stdout
    assert "Survived on seed(s) [0]: triple: return max(3 * x, 1)" in done.stdout
    assert "Refused on seed(s) [0]: triple: alternative" in done.stdout

    files = {"spec_tests/hidden/__init__.py": "", "spec_tests/hidden/test_work.py": HIDDEN}
    files["reference/alternatives/work.py"] = "def triple(x): return (x + abs(x)) * 3 // 2"
    write_files(tmp_path, files)
    done = run("nnspec", "audit", "--course", ".", "--seeds", 2)
    assert done.returncode == 0
    [total] = [line.split() for line in done.stdout.splitlines() if line.startswith("Total")]
    assert total[:4] == ["Total", "2/2", "1/1", "0/1"]


def test_the_course_has_its_mistakes_and_second_solutions(course):
    found = subjects(course, course.exercises)
    for name in course.exercises:
        kinds = [each.kind for each in found if each.exercise == name]
        assert kinds.count("right") == 2 and kinds.count("mistake") >= 2, name
    assert len({str(each) for each in found}) == len(found) > 300


def test_mutants_are_valid_python_and_each_recorded_one_exists(course):
    found = mutated(course, list(course.exercises))
    assert {each.exercise for each in found} == set(course.exercises)
    assert all(compile(*each.sources.values(), "mutant", "exec") for each in found)


@pytest.mark.parametrize("file", ["activations", "ngram", "attention"])
def test_a_seeded_part_of_the_audit(run, file):
    done = run(
        "nnspec", "audit", "--exercise", file, "--jobs", 1, "--first-seed", 7, "--no-mutants"
    )
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_grader_gives_both_right_solutions_full_marks(run, course, tmp_path):
    for name, folder in [
        ("first", course.reference),
        ("second", course.reference / "alternatives"),
    ]:
        write_files(
            tmp_path / "class" / name, {p.name: p.read_bytes() for p in folder.glob("*.py")}
        )
    run("nnspec", "grade", "class", "--seed", 11, "--jobs", 1, "--trust-code")
    rows = [line.split(",") for line in (tmp_path / "results/grades.csv").read_text().splitlines()]
    assert len(rows[0]) == 4 + 94 and [row[1] for row in rows[1:]] == [rows[1][2]] * 2


def test_an_edit_that_does_not_fit_is_refused():
    mistake = Mistake("m", "w", [("x", "y")], "triple", "work.py")
    with pytest.raises(AuthoringError, match="finds 'x' 2 times"):
        mistake.apply({"work.py": REFERENCE})
