"""Fixtures that all of the Python tests share."""

import os
import subprocess
from pathlib import Path

import pytest

import tenon

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture(scope="session")
def root():
    """The repository."""
    return ROOT


@pytest.fixture(scope="session")
def shared():
    """The folder of public models, pictures and the yardstick, beside the repository."""
    folder = ROOT.parent / "shared"
    if not (folder / "models").is_dir():
        pytest.skip("there are no real models in ../shared/models")
    return folder


@pytest.fixture(scope="session")
def models(shared):
    return shared / "models"


@pytest.fixture(scope="session")
def command():
    """The `tenon` program that was built with the package under test."""
    return (Path(tenon.__file__).parent / "bin" / "tenon").resolve()


@pytest.fixture(scope="session")
def cli(command):
    """Runs `tenon` with the given arguments, and asserts its exit status."""

    def run(*arguments, status=0, prefix=(), **options):
        result = subprocess.run(
            [*prefix, command, *map(str, arguments)],
            capture_output=True,
            text=True,
            errors="replace",
            **options,
        )
        assert result.returncode == status, result.stderr
        return result

    return run


@pytest.fixture(scope="session")
def built_plugin(command):
    """The path of a plugin that was built for the tests, from its name."""

    def find(name):
        path = command.parents[1] / "lib" / "test-plugins" / f"libtenon_{name}.so"
        if not path.parent.is_dir():
            pytest.skip("the tests' plugins are not installed with the package")
        return path

    return find
