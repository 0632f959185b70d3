"""The emulated GPU's rules, and as much of the real GPU's path as runs without one."""

import msgspec
import pytest
import torch
from support import HOMEWORK, REFERENCE, submission, write_files
from torch import nn

from nnspec.intake.assignment import Assignment, Limits
from nnspec.judge.launch import Sandboxes
from nnspec.judge.plan import warmup
from nnspec.judge.process import Sandbox
from nnspec.sandbox.device import result_devices
from nnspec.sandbox.protocol import Load, Work
from nnspec.testing import rules
from nnspec.testing.local import Bench

STAYS = [
    "x + torch.zeros(3, device=x.device)",
    "x + torch.zeros(3).to(x.device)",
    "x + torch.zeros(3).to(x)",
    "x + torch.zeros(3).type_as(x)",
    "x + torch.zeros(3).type(x.type())",
    "x + torch.zeros(3).to(device=x.device, dtype=x.dtype)",
    "x + x.new_zeros(3) + torch.ones_like(x) + x.new_tensor([1, 2, 3])",
    "x * torch.tensor(2.0) * x.sum().item()",
    "x[torch.tensor([0, 1])] + x[[0, 1]]",
    "x[torch.tensor([True, False])]",
    "torch.empty_like(x).copy_(torch.ones(2, 3))",
    "x.T.mT.data.detach().max(1).values",
    "torch.stack(list(x))",
    "torch.tensor(x.cpu().numpy(), device=x.device)",
    "torch.as_tensor(x.tolist(), device=x.device.type)",
    "torch.rand(3, generator=g, device=g.device)",
    "torch.empty_like(x).uniform_(generator=g)",
    "torch.nn.functional.pad(x, (1, 1))",
]
REFUSED = [
    "x + torch.zeros(3)",
    "x @ torch.eye(3)",
    "torch.cat([x, torch.ones(1, 3)])",
    "x.masked_fill(torch.ones(3, dtype=bool), 0)",
    "x.gather(1, torch.zeros(2, 1, dtype=int))",
    "torch.eye(3)[x.long()]",
    "x.cpu() + x",
    "x.numpy()",
    "torch.rand(3, generator=g)",
    "torch.rand(3, generator=torch.Generator(), device=x.device)",
    "nn.Linear(3, 1)(x)",
]
LEAVES = [
    "x.cpu()",
    "torch.tensor(x.tolist())",
    "torch.ones(3)",
    "torch.ones_like(x, device='cpu')",
]
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="not run: there is no GPU")


def emulated(code):
    return result_devices(eval(f"lambda x, g: {code}"), torch.ones(2, 3), torch.Generator())


def real(code):
    x, generator = torch.ones(2, 3, device="cuda"), torch.Generator("cuda")
    return [eval(f"lambda x, g: {code}")(x, generator).device.type]


@pytest.mark.parametrize("on", [emulated, pytest.param(real, marks=[pytest.mark.gpu, needs_gpu])])
def test_devices_follow_cudas_rules(on):
    for code in STAYS:
        assert on(code) == ["cuda"], code
    for code in LEAVES:
        assert on(code) == ["cpu"], code
    for code in REFUSED:
        with pytest.raises((RuntimeError, TypeError), match=r"device|generator"):
            on(code)


def test_a_plain_attribute_misses_the_move_and_a_buffer_does_not():
    model = nn.Linear(3, 3)
    model.table = torch.ones(3)
    model.register_buffer("kept", torch.ones(3))
    model.forward = lambda x, name: x + getattr(model, name)
    assert result_devices(model, torch.ones(3), "kept") == ["cuda"]
    with pytest.raises(RuntimeError, match="same device"):
        result_devices(model, torch.ones(3), "table")


def test_gpu_checks_pass_the_reference_with_the_cpu_in_the_gpus_place(course, monkeypatch):
    monkeypatch.setattr(rules, "GPU", "cpu")
    monkeypatch.setattr(torch.backends.mkldnn, "enabled", False)  # It has no LSTM in float16.
    bench = Bench(course, Assignment(cases=6), Work(REFERENCE, course.homes))
    checks = [prop for properties in course.properties.values() for prop in properties if prop.gpu]
    checks = [prop for prop in checks if prop.exercise.name != "causal_mask"]  # It is given "cuda".
    assert checks
    assert {prop.name: found.text for prop in checks if (found := bench.check(prop))} == {}


def test_gpu_checks_notice_an_overflow_in_half_precision(course, monkeypatch):
    monkeypatch.setattr(rules, "GPU", "cpu")
    source = submission("return (x.reshape(-1, 1) @ x.new_full((1, 1), 1e6) / 1e6).view(x.shape)")
    bench = Bench(course, Assignment(), Work({"activations.py": source}, course.homes))
    assert "not finite under float16" in bench.check(course.properties["relu"][-1]).text


def test_gpu_checks_are_not_run_and_carry_no_points_by_default(graded):
    relu = graded(submission()).exercises["relu"]
    assert (relu.score, relu.properties[-1].name) == (1, "test_relu_rules[gpu]")
    assert relu.properties[-1].status == "not run"


@pytest.mark.skipif(torch.cuda.is_available(), reason="there is a GPU")
def test_grade_refuses_gpu_points_without_a_gpu(run, tmp_path):
    write_files(tmp_path, {"class/a/activations.py": "", "assignment.toml": "gpu = true"})
    done = run("nnspec", "grade", "class", "--trust-code")
    assert done.returncode == 2 and "needs a GPU" in done.stderr
    assert not (tmp_path / "results").exists()


@pytest.mark.usefixtures("needs_sandbox")
def test_the_gpus_sandbox_has_threads_but_no_other_rights(course, tmp_path):
    attempts = f"""import os, socket, threading
thread = threading.Thread(target=lambda: open("/proc/thread-self/comm", "w").write("a"))
thread.start(); thread.join(); os.close(os.memfd_create("a"))
os.fork() or os._exit(0)
socket.socket()
socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM).sendto(b"a", {str(tmp_path / "s")!r})
open({__file__!r})
open(f"/proc/{{os.getppid()}}/cmdline")
"""
    settings = warmup(course, HOMEWORK, confined=True, gpu=True)
    settings.observers["no_cuda"] = "from nnspec.sandbox import gpu; gpu.warm_up = int"
    with Sandboxes(1, gpu=True) as sandboxes:
        sandbox = Sandbox(sandboxes.launchers(settings)[0], Work({"a.py": attempts}, {}), Limits())
        notes = msgspec.msgpack.decode(sandbox.ask(Load("a"), 10)[0])
        sandbox.close()
    assert [(note["line"], note["text"][:15]) for note in notes] == [
        (line, "PermissionError") for line in range(4, 9)
    ]
