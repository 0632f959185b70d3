"""Time `nnspec grade` against one pytest run per submission, on the same cases and cores.

python grader/benchmarks/against_pytest.py [--students 200] [--sample 12]
"""

import argparse
import csv
import json
import random
import re
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from nnspec.authoring.mistakes import read_mistakes
from nnspec.authoring.template import read_reference
from nnspec.cli.common import default_jobs

ROOT = Path(__file__).parents[2]
MODULES = ["activations", "mlp", "convolution"]
HOMEWORK = ["sigmoid", "softmax", "cross_entropy", "mlp_forward", "dropout"]
HOMEWORK += ["conv_output_size", "conv2d", "max_pool2d"]

# The judge remembers its verdict on replies that it has seen. This ending denies it that, by
# moving each result by an amount of the student's own, well within the tolerance.
UNLIKE = """
def _unlike(function):
    def moved(*args, **kwargs):
        y = function(*args, **kwargs)
        if not isinstance(y, torch.Tensor):
            return y
        nudge = {student} * 2.0**-46 if y.dtype == torch.float64 else {student} % 16 * 2.0**-23
        return y * (1 + nudge)
    return moved

for _name in {names}:
    if _name in globals():
        globals()[_name] = _unlike(globals()[_name])
"""


def build_class(folder: Path, students: int, unlike: bool) -> None:
    """A third of the class makes one known mistake each."""
    reference = read_reference(ROOT / "reference")
    mistakes = [m for m in read_mistakes(ROOT / "reference", MODULES) if m.exercise in HOMEWORK]
    mistakes = [m for m in mistakes if "library" not in m.name]
    draw = random.Random(0)
    for student in range(students):
        sources = draw.choice(mistakes).apply(reference) if student % 3 == 2 else reference
        (folder / f"{student:05}").mkdir(parents=True)
        for file in (f"{module}.py" for module in MODULES):
            ending = UNLIKE.format(student=student, names=HOMEWORK) if unlike else ""
            text = f"{sources[file]}\nSTUDENT = {student}\n{ending}"
            (folder / f"{student:05}" / file).write_text(text, encoding="utf-8")


def run(*command: str | Path) -> str:
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stdout


def compare(folder: Path, students: int, sample: int, unlike: bool) -> None:
    build_class(folder / "class", students, unlike)
    assignment, tools = folder / "assignment.toml", Path(sys.executable).parent
    assignment.write_text(f"exercises = {json.dumps(HOMEWORK)}\n")
    options = "--assignment", assignment, "--seed", "1"

    began = time.perf_counter()
    run(tools / "nnspec", "grade", folder / "class", "--out", folder / "out", *options)
    ours = (time.perf_counter() - began) / students
    with (folder / "out" / "grades.csv").open() as file:
        scores = {row["id"]: float(row["score"]) for row in csv.DictReader(file)}

    def with_pytest(student: str) -> None:
        files = [f"spec_tests/test_{module}.py" for module in MODULES]
        output = run(
            tools / "pytest", "-q", *files, "--solution", folder / "class" / student, *options
        )
        found = re.search(r"Score on these tests: ([\d.]+)", output)
        if not found or float(found[1]) != scores[student]:
            raise SystemExit(f"The two disagree about {student}:\n{output}")

    began = time.perf_counter()
    with ThreadPoolExecutor(default_jobs()) as pool:
        list(pool.map(with_pytest, list(scores)[:sample]))
    theirs = (time.perf_counter() - began) / sample
    label = (
        "Right answers differ in their last bits" if unlike else "Right answers agree to the bit"
    )
    print(f"| {label} | {ours:.3f} s | {theirs:.2f} s | {theirs / ours:.1f}× |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--students", type=int, default=200)
    parser.add_argument("--sample", type=int, default=12, help="how many of them pytest grades")
    options = parser.parse_args()
    print("| Wall time per submission | nnspec grade | pytest | Ratio |\n|---|---|---|---|")
    for unlike in (False, True):
        with tempfile.TemporaryDirectory() as folder:
            compare(Path(folder), options.students, options.sample, unlike)


if __name__ == "__main__":
    main()
