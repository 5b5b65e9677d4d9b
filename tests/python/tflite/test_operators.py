"""Every builtin that Tenon takes, in seeded one-operator models, against LiteRT."""

import os
import platform

import pytest
from ai_edge_litert import schema_py_generated as schema

import tenon

from .cases import Case
from .generators import GENERATORS
from .oracle import assert_close

SEEDS = int(os.environ.get("TENON_TEST_SEEDS", "12"))

# These must run wholly on the CPU plugin, in float32 and 8 bits.
IN_DEPTH = """
    CONV_2D DEPTHWISE_CONV_2D CONV_3D TRANSPOSE_CONV CONV_3D_TRANSPOSE FULLY_CONNECTED BATCH_MATMUL
    AVERAGE_POOL_2D MAX_POOL_2D L2_POOL_2D MEAN LOCAL_RESPONSE_NORMALIZATION PRELU DEPTH_TO_SPACE
    RESIZE_BILINEAR RESIZE_NEAREST_NEIGHBOR PAD PADV2 MIRROR_PAD SOFTMAX TRANSPOSE GATHER
    ADD SUB MUL DIV MAXIMUM MINIMUM SQUARED_DIFFERENCE POW FLOOR_DIV FLOOR_MOD
    ABS NEG SIGN FLOOR CEIL ROUND SQUARE SQRT RSQRT EXP LOG SIN COS LOGISTIC TANH ELU GELU
    HARD_SWISH LEAKY_RELU RELU RELU6 RELU_N1_TO_1 RELU_0_TO_1 LSTM UNIDIRECTIONAL_SEQUENCE_LSTM
    """
IN_DEPTH_PRECISIONS = {"float32", "q8", "qu8", "w8", "w4", "w4b"}

# These need more than one operator or subgraph, or a sparse tensor, and have tests of their own.
TESTED_ELSEWHERE = (
    "IF WHILE CALL_ONCE STABLEHLO_COMPOSITE VAR_HANDLE READ_VARIABLE ASSIGN_VARIABLE DENSIFY"
)


def check(case, session, precision):
    for expected in case.expected:
        outputs = session.run(case.graph.feed())
        for tensor, got, wanted in zip(case.op.outputs, outputs, expected, strict=True):
            steps = 0 if tensor.scale is None else 1
            assert_close(got, wanted, steps, 2e-3 if precision == "float16" else 1e-5)


@pytest.mark.parametrize(("builtin", "precision"), GENERATORS)
def test_agrees_with_litert(builtin, precision):
    for seed in range(SEEDS):
        case = Case(builtin, precision, seed)
        for backends in (None, ["reference"]):
            print(f"seed {seed} on {backends or 'the default backends'}")
            check(case, tenon.Session(case.model, threads=1, backends=backends), precision)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="cpu_x86 needs an x86-64 machine")
@pytest.mark.parametrize(
    ("builtin", "precision"),
    [key for key in GENERATORS if key[0] in IN_DEPTH.split() and key[1] in IN_DEPTH_PRECISIONS],
)
def test_is_planned_on_the_cpu_plugin(builtin, precision):
    nodes = []
    for seed in range(SEEDS):
        nodes += tenon.Session(Case(builtin, precision, seed).model, threads=1).prepare().nodes
    assert nodes
    assert [(node.op, node.refusals) for node in nodes if node.backend != "cpu_x86"] == []


def test_every_builtin_that_is_taken_has_a_generator():
    builtins = set(tenon.supported_operators()["tflite"]) & set(vars(schema.BuiltinOperator))
    generated = {builtin for builtin, _ in GENERATORS}
    assert builtins == generated | set(TESTED_ELSEWHERE.split())
    assert generated >= set(IN_DEPTH.split())
