"""The examples in the README and the docs run as written."""

import re
import shlex
import subprocess

import pytest


def blocks(page, language):
    found = re.findall(rf"^```{language}\n(.*?)^```$", page.read_text(), re.DOTALL | re.MULTILINE)
    assert found
    return found


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_python_examples(root, monkeypatch, page):
    monkeypatch.chdir(root)
    names = {}
    exec("\n".join(blocks(root / page, "python")), names)
    assert names["scores"].sum() == pytest.approx(1)


def test_command_line_examples(cli, root, tmp_path):
    (tmp_path / "demo").symlink_to(root / "demo")
    for line in "".join(blocks(root / "docs" / "command-line.md", "sh")).splitlines():
        assert cli(*shlex.split(line)[1:], cwd=tmp_path).stdout


@pytest.mark.parametrize(("language", "flags"), [("cpp", "c++ -std=c++20 -xc++"), ("c", "cc -xc")])
def test_sdk_examples_each_print_probabilities(command, root, tmp_path, language, flags):
    library, program = command.parents[1] / "lib", tmp_path / "example"
    compiler = [*flags.split(), f"-I{root / 'sdk'}", "-", "-o", program]
    linker = [f"-L{library}", f"-Wl,-rpath,{library}", "-ltenon"]
    for source in blocks(root / "docs" / f"{language}.md", language):
        subprocess.run(compiler + linker, input=source, text=True, check=True)
        printed = subprocess.check_output(program, cwd=root)
        assert sum(map(float, printed.split())) == pytest.approx(1, abs=0.01)
