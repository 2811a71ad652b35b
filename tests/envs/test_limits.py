"""Cores and memory are those of the container or the job, and not those of the host."""

import os

import pytest

from folkzoo import machine
from folkzoo.errors import InputError
from folkzoo.machine import require_memory, usable_cores

LIMITS = {
    "version 2": (
        "0::/job/step",
        {"job/step/memory.max": "max", "memory.max": "2097152"},
        {},
    ),
    "version 1": (
        "2:cpu,cpuacct:/docker/1\n1:memory:/docker/1",
        {
            "memory/memory.limit_in_bytes": "2097152",
        },
        {},
    ),
    "Slurm": ("", {}, {"SLURM_CPUS_PER_TASK": "2", "SLURM_MEM_PER_NODE": "2"}),
    "Slurm by core": ("", {}, {"SLURM_CPUS_ON_NODE": "2", "SLURM_MEM_PER_CPU": "1"}),
}


@pytest.mark.parametrize("kind", LIMITS)
def test_a_small_job_on_a_large_host(tmp_path, monkeypatch, kind):
    own, files, variables = LIMITS[kind]
    for name, text in {**files, "own": own}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(machine, "_CGROUPS", tmp_path)
    monkeypatch.setattr(machine, "_OWN_CGROUPS", tmp_path / "own")
    monkeypatch.setattr(machine.loky, "cpu_count", lambda: 64)
    monkeypatch.setattr(os, "environ", variables)
    assert usable_cores() == (2 if variables else 64)
    require_memory(2 << 20, "this")
    with pytest.raises(InputError, match=r"this job is limited to 2\.1 MB"):
        require_memory(3 << 20, "this")
