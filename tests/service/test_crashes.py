"""The short forms of `python -m benchmarks.crashes`: a real process, SIGKILL, and a real full disk."""

import asyncio
import shutil
import subprocess

import pytest

from benchmarks import crashes
from benchmarks.figures import table


def test_a_kill_in_mid_write_and_mid_job_loses_nothing(cache, monkeypatch):
    monkeypatch.setenv("TWINPROOF_CACHE", str(cache))
    figures = asyncio.run(crashes.kill_and_restart(1, webhooks=False))
    assert all(figure.met for figure in figures), table(figures)


def test_a_full_disk_is_named_and_loses_nothing():
    if not shutil.which("unshare") or subprocess.run([*crashes.IN_A_NAMESPACE, "true"]).returncode:
        pytest.skip("This user may not make a mount namespace.")
    figures = asyncio.run(crashes.fill_the_disk())
    assert all(figure.met for figure in figures), table(figures)
