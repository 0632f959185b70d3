"""Time a student's pytest runs against `python -c "import torch"`, in a solved handout.

python grader/benchmarks/student_loop.py [EXERCISE ...]
"""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from nnspec import handout
from nnspec.authoring.release import handout_files
from nnspec.authoring.selection import solved_files
from nnspec.intake.assignment import Assignment
from nnspec.testing import course as courses


def seconds(folder: str, *arguments: str) -> float:
    began = time.perf_counter()
    subprocess.run([sys.executable, *arguments], cwd=folder, check=True, capture_output=True)
    return time.perf_counter() - began


def main() -> None:
    course = courses.load()
    files = handout_files(course, Assignment(), solved_files(course, course.exercises))
    with tempfile.TemporaryDirectory() as folder:
        handout.install(files, Path(folder))
        seconds(
            folder, "-m", "pytest", "--collect-only"
        )  # Compiles the handout, as a first run does.
        units, alone = [], {}
        for index, name in enumerate(course.select(sys.argv[1:] or None)):
            if index % 10 == 0:
                units.append(seconds(folder, "-c", "import torch"))
            alone[name] = seconds(folder, "-m", "pytest", "--exercise", name)
        whole = [seconds(folder, "-m", "pytest", *options) for options in ([], ["-n", "auto"])]
    unit = statistics.median(units)
    slowest = sorted(alone, key=alone.__getitem__, reverse=True)[:12]
    print(f"import torch: {unit:.2f} s")
    print(f"one exercise, median: {statistics.median(alone.values()) / unit:.1f}×")
    print("slowest:", ", ".join(f"{name} {alone[name] / unit:.1f}×" for name in slowest))
    print(f"all: {whole[0] / unit:.0f}×, and with -n auto {whole[1] / unit:.0f}×")


if __name__ == "__main__":
    main()
