"""Put all of Linux's protections in force, and find out which this machine has."""

import ctypes
import os
import signal
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

_PR_SET_PDEATHSIG = 1
_CAPABILITY_VERSION_3 = 0x20080522
_CUDA_MB = 4096
MAX_OPEN_FILES = 64


def die_with_parent(parent: int) -> None:
    """Have the kernel kill this process when `parent` ends, however it ends."""
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0)
    if os.getppid() != parent:
        os._exit(1)


def drop_capabilities() -> None:
    """Leave root with no more power than the owner of its files."""
    header = (ctypes.c_uint32 * 2)(_CAPABILITY_VERSION_3, 0)
    if ctypes.CDLL(None, use_errno=True).capset(header, (ctypes.c_uint32 * 6)()):
        raise OSError(ctypes.get_errno(), "capset failed")


def _lower(kind: int, value: int) -> None:
    import resource

    hard = resource.getrlimit(kind)[1]
    value = value if hard == resource.RLIM_INFINITY else min(value, hard)
    resource.setrlimit(kind, (value, value))


def limit_memory(megabytes: int, gpu: bool = False) -> None:
    """Allow this much on top of what the process has now."""
    import resource

    # CUDA reserves terabytes of address space, so beside it only private data can be limited.
    kind, field = (resource.RLIMIT_DATA, 5) if gpu else (resource.RLIMIT_AS, 0)
    pages = int(Path("/proc/self/statm").read_bytes().split()[field])
    _lower(kind, pages * resource.getpagesize() + ((megabytes + _CUDA_MB * gpu) << 20))


def limit_resources(memory_mb: int, disk_mb: int, gpu: bool = False) -> None:
    import resource

    limit_memory(memory_mb, gpu)
    _lower(resource.RLIMIT_FSIZE, disk_mb << 20)
    _lower(resource.RLIMIT_NOFILE, MAX_OPEN_FILES * (4 if gpu else 1))
    _lower(resource.RLIMIT_CORE, 1)  # Unlike 0, this also stops dumps that are piped to a program.


def prepare(scratch: Path, private: Sequence[str], gpu: bool = False) -> Callable[[], None]:
    """Do the slow work once, and return what each forked child calls to confine itself."""
    from nnspec.sandbox import filesystem, syscalls

    files, calls = filesystem.rules(scratch, private), syscalls.build_filter(gpu)
    roots = [str(root) for root in filesystem.import_roots()]

    def confine() -> None:
        ruleset = files
        if gpu:
            ruleset = filesystem.rules(scratch, private)  # A forked ruleset is shared, not copied.
            filesystem.allow_gpu(ruleset)
        sys.path[:] = roots
        drop_capabilities()
        ctypes.set_errno(0)
        ruleset.apply()
        calls.load()

    return confine
