"""`tenon check-plugin` passes the CPU's plugins, and catches each fault of a faulty one."""

import json
import re
import shlex

import pytest

import tenon

FEW = ["--only", "unary.exp"]


@pytest.fixture
def check(cli, built_plugin):
    def run(*arguments, status=1, **settings):
        options = [f"--option=faulty.{key}={value}" for key, value in settings.items()]
        path = built_plugin("faulty")
        return json.loads(
            cli("check-plugin", path, *options, *arguments, "--json", status=status).stdout
        )

    return run


def test_the_cases_reach_every_operator_and_type(cli, root):
    verdict = json.loads(cli("check-plugin", "reference", "--json").stdout)
    header = (root / "sdk" / "tenon" / "operators.h").read_text()

    def declared(prefix):
        return {name.lower() for name in re.findall(rf"TENON_{prefix}_(\w+)", header)}

    coverage = verdict["coverage"]
    assert {op.split(".")[0] for op in coverage} == declared("OP") - {"custom"}
    for family in ("unary", "binary", "reduce", "pool"):
        kinds = {op.split(".")[1] for op in coverage if op.startswith(f"{family}.")}
        assert len(kinds) == len(declared(family.upper()))
    plain = {f"{u}int{bits}" for u in ("", "u") for bits in (8, 16, 32, 64)}
    plain |= {"float16", "bfloat16", "float32", "float64", "bool"}
    assert set(coverage["transpose"]["claimed_types"]) >= plain | {"int8q", "uint8q", "int16q"}
    assert verdict["failures"] == []


def test_the_machines_own_plugin_passes(cli):
    name = tenon.Runtime().backends[0].name
    printed = cli("check-plugin", tenon.library_path(name)).stdout
    assert re.search(rf"^{name}.*: claimed \d{{3,}} of \d+ cases; passed$", printed, re.M)
    assert re.search(r"^conv +\d+/\d+ +.*float32.*int8q", printed, re.M)


@pytest.mark.parametrize("name", ["opencl", "vulkan"])
def test_a_gpu_plugin_passes_a_case_of_each_common_family(cli, tmp_path, monkeypatch, name):
    if name not in [backend.name for backend in tenon.backends() if backend.available]:
        pytest.skip(f"{name} has no device here")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    options = ["--effort=0.001", "--only=conv,matmul,pool,binary,softmax", "--json"]
    assert json.loads(cli("check-plugin", name, *options).stdout)["claimed"] >= 10


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        ("wrong", "wrong result on the first run"),
        ("stale", "wrong result on a second run"),
        ("race", "with two sessions at once"),
        ("short_upload", "in the plugin's own memory"),
        ("create_fails", "create() failed"),
        ("one_setup", "set"),
        ("writes_past", "wrote past the end of its output 0"),
        ("writes_before", "crashed (Segmentation fault) in run(), with guard pages before"),
        ("writes_input", "changed its input 0"),
        ("writes_past_scratch", "crashed (Segmentation fault) in run()"),
        ("reads_past", "crashed (Segmentation fault) in run(), with guard pages after"),
        ("crash", "crashed (Aborted) in run()"),
        ("exit", "exited with status 0 in run()"),
        ("any_revision", "whatever its revision"),
        ("crash_in_open", "crashed (Aborted) in open()"),
        ("crash_in_close", "crashed (Aborted) in close()"),
        ("claims_nothing", "claims nothing"),
    ],
)
def test_a_fault_is_caught_and_can_be_repeated(cli, check, fault, reason):
    failure = check(*FEW, fault=fault)["failures"][0]
    assert reason in failure["reason"]
    scope = [] if failure["case"] else FEW
    assert reason in cli(*shlex.split(failure["repeat"])[1:], *scope, status=1).stdout


def test_without_its_fault_it_passes(check):
    verdict = check(*FEW, status=0)
    assert verdict["claimed"] == verdict["cases"] == 8


def test_the_check_goes_on_after_a_crash_but_not_for_ever(check):
    assert len(check(*FEW, fault="crash")["failures"]) == 8
    verdict = check(fault="wrong")
    assert (len(verdict["failures"]), verdict["stopped_early"]) == (25, True)


def test_a_hang_is_a_failure(check):
    (failure,) = check("--case", "unary.reals:11", "--timeout", 3, fault="hang")["failures"]
    assert failure["reason"].startswith("hung for 3 s in run()")


def test_a_run_that_should_fail_must(check):
    failures = check("--only", "gather", fault="never_fails")["failures"]
    assert {failure["case"].split(":")[0] for failure in failures} == {"gather.out_of_range"}


def test_a_declared_precision_is_honoured(check):
    """The fault is 1% of a float, and one step of a code."""

    def failed_types(**precision):
        failures = check(*FEW, fault="wrong", **precision)["failures"]
        return {re.search(r" of (\w+) \[", failure["reason"])[1] for failure in failures}

    assert failed_types(tolerance=0.02) == {"int8", "uint8"}
    assert failed_types(steps=1, tolerance=0.005) == {"float32"}
    assert check(*FEW, fault="wrong", steps=1, tolerance=0.02, status=0)["claimed"] == 8


def test_what_is_no_plugin_fails(cli, built_plugin, root):
    assert "ABI version" in cli("check-plugin", built_plugin("other_abi"), status=1).stdout
    assert "README.md" in cli("check-plugin", root / "README.md", status=1).stdout
    assert (
        "colour"
        in cli("check-plugin", "reference", "--option=reference.colour=red", status=1).stdout
    )


@pytest.mark.parametrize("choice", ["--only=cnov", "--case=conv.window", "--case=absent:1"])
def test_unknown_cases_are_refused(cli, choice):
    assert choice.split("=")[1] in cli("check-plugin", "reference", choice, status=1).stderr
