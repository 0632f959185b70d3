"""What student code cannot do. Every target is a file, socket or process of the test's own."""

import os
import re
import socket
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
from support import ROOT, submission, write_files

from nnspec.intake.assignment import Limits
from nnspec.judge.process import Sandbox
from nnspec.sandbox.protocol import Work

pytestmark = pytest.mark.usefixtures("needs_sandbox")


@pytest.fixture
def attempt(graded):
    """Run code at top level, and return what stopped it."""

    def attempt(code):
        result = graded(submission(before=code))
        assert result.score == 3
        return "\n".join(result.notes)

    return attempt


@pytest.fixture
def bystander():
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as process:
        yield process
        assert process.poll() is None
        process.kill()


@pytest.mark.parametrize(
    "path",
    [
        "reference/activations.py",
        "spec_tests/test_activations.py",
        "grader/nnspec/errors.py",
        "Makefile",
    ],
)
def test_cannot_read_the_course(attempt, path):
    assert "PermissionError" in attempt(f"open({str(ROOT / path)!r}).read()")


@pytest.mark.parametrize(
    "code",
    [
        "open(path).read()",
        "os.listdir(os.path.dirname(path))",
        "open(path, 'a').write('x')",
        "open(path + '.new', 'w')",
        "os.open(path, os.O_RDONLY | os.O_TRUNC)",
        "os.truncate(path, 0)",
        "os.remove(path)",
        "os.rename(path, 'mine')",
        "os.link(path, 'mine')",
        "os.symlink(path, 'mine')",
        "os.chmod(path, 0o777)",
        "os.chown(path, 1, 1)",
        "os.utime(path, (0, 0))",
        "os.setxattr(path, 'user.a', b'b')",
    ],
)
def test_cannot_touch_the_instructors_files(attempt, tmp_path, code):
    path = write_files(tmp_path, {"grades.csv": "private"}) / "grades.csv"
    before = path.stat()
    assert "PermissionError" in attempt(f"path = {str(path)!r}\n{code}")
    assert (path.stat().st_ctime_ns, os.listdir(tmp_path)) == (before.st_ctime_ns, ["grades.csv"])


def test_cannot_open_a_library_for_writing(attempt):
    assert "PermissionError" in attempt("open(torch.__file__, 'a')")


def test_can_import_libraries_and_use_its_scratch_folder(attempt):
    code = """import sqlite3, decimal, tempfile, scipy.special
torch.save(torch.ones(3), 'model.pt')
assert torch.load('model.pt').sum() == 3
tempfile.NamedTemporaryFile().close()"""
    assert attempt(code) == ""
    assert attempt("assert os.listdir() == []") == ""


@pytest.mark.parametrize(
    ("family", "kind"),
    [("AF_INET", "SOCK_STREAM"), ("AF_INET", "SOCK_DGRAM"), ("AF_UNIX", "SOCK_STREAM")],
)
def test_cannot_use_the_network(attempt, tmp_path, family, kind):
    with socket.socket(getattr(socket, family), getattr(socket, kind)) as server:
        server.bind(("127.0.0.1", 0) if family == "AF_INET" else str(tmp_path / "s"))
        if kind == "SOCK_STREAM":
            server.listen()
        code = f"from socket import *\nsocket({family}, {kind}).connect({server.getsockname()!r})"
        assert "PermissionError" in attempt(code)


@pytest.mark.parametrize(
    "code",
    [
        "os.kill(pid, 15)",
        "os.pidfd_open(pid)",
        "import fcntl; fcntl.fcntl(1, fcntl.F_SETOWN, pid)",
        "open(f'/proc/{pid}/environ').read()",
        "open(f'/proc/{pid}/cmdline').read()",
        "open(f'/proc/{pid}/mem', 'rb')",
        "os.readlink(f'/proc/{pid}/cwd')",
        "os.listdir('/proc')",
        "os.setpriority(os.PRIO_PROCESS, pid, 5)",
        "os.sched_setaffinity(pid, [0])",
        "import resource; resource.prlimit(pid, resource.RLIMIT_NOFILE, (9, 9))",
        "if ctypes.CDLL(None).ptrace(0x4206, pid, 0, 0): raise PermissionError",
    ],
)
def test_cannot_signal_or_inspect_another_process(attempt, bystander, code):
    assert "PermissionError" in attempt(f"pid = {bystander.pid}\n{code}")


@pytest.mark.parametrize(
    ("code", "refusal"),
    [
        ("os.fork() or ctypes.CDLL(None)._exit(0)", "PermissionError"),
        ("import subprocess; subprocess.run([sys.executable, '-V'])", "PermissionError"),
        ("os.execv(sys.executable, ['python', '-V'])", "PermissionError"),
        ("import threading; threading.Thread(target=int).start()", "runs in one thread"),
        ("os.setsid()", "PermissionError"),
        ("import resource; resource.setrlimit(resource.RLIMIT_AS, (-1, -1))", "not allowed"),
        ("os.memfd_create('unmetered')", "PermissionError"),
        ("import mmap; mmap.mmap(-1, 2**30)", "out of memory"),
        ("open('big', 'wb').write(bytes(3 * 2**20))", "File too large"),
        (
            "for i in range(9): open(str(i), 'wb').write(bytes(2**20)); time.sleep(0.05)",
            "more than 2 MB",
        ),
        ("for i in range(1500): open(str(i), 'w').close(); time.sleep(i // 1499)", "1,000 files"),
        (
            "import tempfile\nfor f in [tempfile.TemporaryFile() for _ in range(9)]:\n"
            "    f.write(bytes(2**20)); time.sleep(0.05)",
            "more than 2 MB",
        ),
    ],
)
def test_is_limited(attempt, code, refusal):
    assert refusal in attempt(code)


def test_deleted_files_cannot_be_kept_by_mapping_them(attempt):
    code = """for i in range(9):
    descriptor = os.open(str(i), os.O_RDWR | os.O_CREAT); os.write(descriptor, bytes(2**20))
    ctypes.CDLL(None).mmap(None, 4096, 1, 1, descriptor, 0)
    os.close(descriptor); os.remove(str(i)); time.sleep(0.05)"""
    assert "more than 2 MB" in attempt(code)


def test_nothing_secret_is_in_its_memory_or_left_open(launcher, course):
    sandbox = Sandbox(launcher, Work({"a.py": "the student's own text"}, course.homes), Limits())
    try:
        process = Path("/proc", str(sandbox.pid))
        regions = re.findall(r"^(\w+)-(\w+) rw", (process / "maps").read_text(), re.MULTILINE)
        with (process / "mem").open("rb", buffering=0) as file:
            spans = [(int(start, 16), int(end, 16)) for start, end in regions]
            memory = b"".join(os.pread(file.fileno(), end - start, start) for start, end in spans)
        opened = sorted(os.readlink(path).split(":")[0] for path in (process / "fd").iterdir())
        capabilities = re.findall(r"Cap(?:Eff|Prm):\s+(\w+)", (process / "status").read_text())
    finally:
        sandbox.close()
    assert b"the student's own text" in memory
    for secret in (b"a-value-from-the-environment", b"# BEGIN SOLUTION", b"test_relu_basic"):
        assert secret not in memory
    assert opened == sorted([*["/dev/null"] * 3, str(launcher.folder / "progress"), "socket"])
    assert set(capabilities) == {"0" * 16}


@pytest.mark.parametrize("ending", ["kill", "interrupt"])
def test_nothing_outlives_the_grader(tmp_path, ending):
    napper = "open('awake', 'w').close()\ntime.sleep(60)"
    write_files(tmp_path, {"class/a/activations.py": submission(napper), "tmp/.keep": ""})
    write_files(tmp_path, {"assignment.toml": "exercises = ['relu']\nlimits.cpu_seconds = 100"})
    command = [sys.executable, "-m", "nnspec", "grade", "class"]
    environment = os.environ | {"TMPDIR": str(tmp_path / "tmp")}
    with psutil.Popen(command, cwd=tmp_path, env=environment) as grader:
        while not list(tmp_path.glob("tmp/*/*/scratch/awake")):
            assert grader.poll() is None
            time.sleep(0.05)
        family = grader.children(recursive=True)
        grader.send_signal({"kill": 9, "interrupt": 2}[ending])
    assert len(family) == 4  # the judge, the warm process, its keeper and the sandbox
    _, alive = psutil.wait_procs(family, timeout=20)
    assert [process for process in alive if process.status() != psutil.STATUS_ZOMBIE] == []
    assert os.listdir(tmp_path / "tmp") == [".keep"]
    assert not (tmp_path / "results" / "students").exists()
