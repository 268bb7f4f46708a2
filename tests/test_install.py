"""How `make install` chooses a build of torch, with stand-ins for the programs that it asks."""

import os
import subprocess

import pytest

from tests.support.processes import ROOT


@pytest.mark.parametrize(
    ("system", "has_gpu", "is_reachable", "setting", "backend", "notice"),
    [
        ("Linux", False, True, [], "cpu", "taking the CPU build"),
        ("Linux", False, False, [], None, "taking the usual build"),
        ("Linux", True, True, [], None, ""),
        ("Darwin", False, True, [], None, ""),
        ("Linux", False, True, ["TORCH="], None, ""),
        ("Linux", False, True, ["TORCH=cu130"], "cu130", ""),
    ],
)
def test_the_cpu_build_is_taken_on_linux_with_no_gpu_if_it_can_be_reached(
    tmp_path, system, has_gpu, is_reachable, setting, backend, notice
):
    (programs := tmp_path / "bin").mkdir()
    for name, script in {
        "uname": f"echo {system}",
        "nvidia-smi": f"exit {int(not has_gpu)}",
        "uv": f"exit {int(not is_reachable)}",
    }.items():
        (programs / name).write_text(f"#!/bin/sh\n{script}\n")
        (programs / name).chmod(0o755)
    make = subprocess.run(
        ["make", "--dry-run", "install", f"VENV={tmp_path}", *setting],
        cwd=ROOT,
        env={"PATH": f"{programs}:{os.environ['PATH']}"},
        capture_output=True,
        text=True,
        check=True,
    )
    chosen = [word for word in make.stdout.split() if word.startswith("--torch-backend")]
    assert chosen == ([f"--torch-backend={backend}"] if backend else [])
    assert notice in make.stderr if notice else not make.stderr
