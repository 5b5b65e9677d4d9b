"""The simulated accelerator, as the conformance kit sees it."""

import os

import pytest


@pytest.mark.parametrize("options", [[], ["--option", "accelerator.precision=bfloat16"]])
def test_it_conforms_at_the_precision_that_it_declares(cli, built_plugin, tmp_path, options):
    environment = {**os.environ, "XDG_CACHE_HOME": str(tmp_path)}
    cli("check-plugin", built_plugin("accelerator"), "--only", "binary", *options, env=environment)
    assert list((tmp_path / "tenon").iterdir())
    assert (tmp_path / "tenon").stat().st_mode & 0o077 == 0
