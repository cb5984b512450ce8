import json
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

from app.data import data_dir
from app.settings import Settings
from tests.service.harness import serving

SHOP = data_dir("examples") / "print-shop"
ROOT = Path(__file__).resolve().parents[2]


@dataclass
class Machine:
    """A user's machine, with a Twinproof home of its own."""

    home: Path
    cache: Path

    def run(self, *arguments, cwd=None, **variables):
        inherited = {
            k: v for k, v in os.environ.items() if not k.startswith(("TWINPROOF_", "FETCHSANDBOX_", "GITHUB_"))
        }
        env = inherited | {
            "TWINPROOF_HOME": str(self.home),
            "TWINPROOF_CACHE": str(self.cache),
            "PYTHONPATH": str(ROOT),
        }
        command = [sys.executable, "-P", "-m", "app.cli", *map(str, arguments)]
        return subprocess.run(command, cwd=cwd, env=env | variables, capture_output=True, text=True, check=False)

    def json(self, name, *arguments, **options):
        done = self.run(name, "--json", *arguments, **options)
        assert done.stdout, done.stderr
        return done.returncode, json.loads(done.stdout)


@dataclass
class Repository:
    """The example app in a folder of a git repository."""

    root: Path

    @property
    def app(self):
        return self.root / "services" / "shop"

    def git(self, *arguments):
        command = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.com", *map(str, arguments)]
        env = {"PATH": os.environ["PATH"], "GIT_CONFIG_GLOBAL": os.devnull}
        return subprocess.run(
            command, cwd=self.root, env=env, check=True, capture_output=True, text=True
        ).stdout.strip()

    def apply(self, name):
        self.git("apply", "--directory=services/shop", SHOP / name)

    def commit(self):
        self.git("add", "--all")
        self.git("commit", "--message=A change")
        return self.git("rev-parse", "HEAD")


@pytest.fixture
def machine(tmp_path, cache):
    return Machine(tmp_path / "home", cache)


@pytest.fixture
def repository(tmp_path):
    made = Repository(tmp_path / "a repo: é")
    shutil.copytree(SHOP / "app", made.app, ignore=shutil.ignore_patterns("__pycache__"))
    made.git("init", "--initial-branch=main")
    made.commit()
    return made


@pytest.fixture
def local(tmp_path):
    with serving(Settings(home=tmp_path / "local", cache=tmp_path / "cache")) as server:
        yield server


@pytest.fixture
def hosted(tmp_path):
    with serving(Settings(home=tmp_path / "hosted", cache=tmp_path / "cache"), hosted=True) as server:
        yield server
