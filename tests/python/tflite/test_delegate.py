"""The delegate, inside the real LiteRT."""

import ctypes
import importlib
import platform
import sys

import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter, OpResolverType, load_delegate
from test_real_models import LOCAL, YARDSTICK, each

import tenon

from .cases import Case
from .generators import GENERATORS
from .oracle import LiteRT, assert_close
from .test_operators import check
from .test_storage import mostly_zeros, sparse_model
from .writer import Graph, Operator, Tensor, constant, options, pack, write

LIBRARY = tenon.library_path("tflite_delegate")
PLAIN = "BUILTIN_WITHOUT_DEFAULT_DELEGATES"


class Delegated(LiteRT):
    """Resizes its inputs to each run's. `taken` and `left` are from the delegate's report."""

    def __init__(self, model, folder, resolver=PLAIN, **settings):
        report = folder / "report.txt"
        self.interpreter = Interpreter(
            model_content=model,
            experimental_op_resolver_type=OpResolverType[resolver],
            experimental_delegates=[load_delegate(LIBRARY, {"report": report, **settings})],
        )
        counts, *self.left = report.read_text().splitlines()
        self.taken = int(counts.split()[1])
        assert counts == f"took {self.taken} of {self.taken + len(self.left)} nodes"

    def run(self, arrays):
        for entry, array in zip(self.interpreter.get_input_details(), arrays, strict=True):
            if tuple(entry["shape"]) != array.shape:
                self.interpreter.resize_tensor_input(entry["index"], array.shape)
        self.interpreter.allocate_tensors()
        return super().run(arrays)


def floats(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape).astype(np.float32)


def conv(x, weights, name=None):
    """3x3, from 4 channels to 4, without padding."""
    settings = options("Conv2D", padding=1, strideW=1, strideH=1, fusedActivationFunction=1)
    bias = constant(floats(4), "float32")
    return Operator("CONV_2D", [x, weights, bias], [Tensor("float32", name=name)], settings)


def unknown_to_tenon(x):
    """A builtin that LiteRT has and Tenon lacks. With these dilations it copies its input."""
    inputs = [x, constant([1, 1, 1, 1]), constant(0, "float32")]
    return Operator("DILATE", inputs, [Tensor("float32", shape=(1, 7, 7, 4), name="spread\n")])


def assert_same(delegated, model, arrays):
    for got, expected in zip(delegated.run(arrays), LiteRT(model, PLAIN).run(arrays), strict=True):
        assert_close(got, expected)


@pytest.mark.parametrize(("builtin", "precision"), GENERATORS)
def test_takes_each_builtin_with_its_options(builtin, precision, tmp_path):
    for seed in range(4):
        case = Case(builtin, precision, seed)
        delegated = Delegated(case.model, tmp_path)
        assert delegated.left == []
        check(case, delegated, precision)


@pytest.mark.parametrize("resolver", [PLAIN, "AUTO"])
def test_leaves_the_rest_to_litert_and_keeps_float16_weights_constant(resolver, tmp_path):
    x, weights = Tensor("float32", floats(1, 9, 9, 4)), Tensor("float32", shape=(4, 3, 3, 4))
    decode = Operator("DEQUANTIZE", [constant(floats(4, 3, 3, 4), "float16")], [weights])
    first = conv(x, weights)
    between = unknown_to_tenon(first.outputs[0])
    last = conv(between.outputs[0], weights)
    model = write(Graph([decode, first, between, last], outputs=[*last.outputs, weights]))

    delegated = Delegated(model, tmp_path, resolver)
    assert delegated.taken == 3
    assert delegated.left == ['left DILATE "spread\\n": Tenon does not support DILATE']
    assert_same(delegated, model, [x.data])


def test_weights_may_be_all_that_comes_before_a_node_that_is_left(tmp_path):
    x, weights = Tensor("float32", floats(1, 7, 7, 4)), Tensor("float32", shape=(4, 3, 3, 4))
    decode = Operator("DEQUANTIZE", [constant(floats(4, 3, 3, 4), "float16")], [weights])
    first = unknown_to_tenon(x)
    model = write(Graph([decode, first, conv(first.outputs[0], weights)]))
    assert_same(Delegated(model, tmp_path), model, [x.data])


def test_a_loop_s_body_is_taken_though_its_tensors_grow(tmp_path):
    carried, grown = Tensor("float32", [1.5]), Tensor("float32", shape=(2,))
    limit = Tensor("float32", [1.5])
    total, goes_on = Tensor("float32"), Tensor("bool")
    join = Operator("CONCATENATION", [carried, carried], [grown], options("Concatenation"))
    add_up = Operator("SUM", [limit, constant([0])], [total], options("Reducer"))
    test = Operator("LESS", [total, constant(20, "float32")], [goes_on])
    x = Tensor("float32", [1.5])
    subgraphs = options("While", condSubgraphIndex=1, bodySubgraphIndex=2)
    loop = Operator("WHILE", [x], [Tensor("float32", shape=(1,))], subgraphs)
    delegated = Delegated(write(Graph([loop]), Graph([add_up, test]), Graph([join])), tmp_path)
    assert delegated.taken == 3
    for start, count in ((1.5, 16), (8, 4), (0.5, 64)):
        assert delegated.run([np.float32([start])])[0].tolist() == [start] * count


def test_follows_resizes_with_weights_given_at_run_time(tmp_path):
    def graph(size):
        x, weights = floats(2, size, size, 4), floats(4, 3, 3, 4, seed=size)
        return Graph([conv(Tensor("float32", x), Tensor("float32", weights))])

    delegated = Delegated(write(graph(5)), tmp_path)
    assert delegated.taken == 1
    for size in (5, 12, 3, 5):
        assert_same(delegated, write(graph(size)), graph(size).feed())
    with pytest.raises(RuntimeError, match=r"Tenon: .*CONV_2D"):
        delegated.run([floats(1, 5, 5, 3), floats(4, 3, 3, 4)])


@pytest.mark.parametrize("declared", [(), (2, 1)])
def test_an_output_may_change_size_with_the_data(declared, tmp_path):
    places = Tensor("int64", shape=declared)
    model = write(Graph([Operator("WHERE", [Tensor("bool", [1, 0, 1])], [places])]))
    delegated = Delegated(model, tmp_path)
    assert delegated.taken == 1
    for mask in ([0, 0, 0], [1, 0, 1], [0, 0, 0], [1, 1, 1], [0, 1, 0]):
        assert delegated.run([np.array(mask, bool)])[0].tolist() == np.argwhere(mask).tolist()


def test_may_be_added_after_litert_has_folded_a_shape(tmp_path):
    """As a C++ host may. LiteRT then has the shape as a constant, which later nodes read early."""
    x, shape = Tensor("float32", floats(2, 3)), Tensor("int32", shape=(2,))
    measure = Operator("SHAPE", [x], [shape], options("Shape", outType=2))
    noise = Operator("RANDOM_UNIFORM", [shape], [Tensor("float32")], options("Random"))
    interpreter = Interpreter(
        model_content=write(Graph([measure, noise])),
        experimental_op_resolver_type=OpResolverType[PLAIN],
    )
    interpreter.allocate_tensors()
    delegate = load_delegate(LIBRARY, {"report": tmp_path / "report.txt"})
    interpreter._interpreter.ModifyGraphWithDelegate(delegate._get_native_delegate_pointer())
    assert (tmp_path / "report.txt").read_text().startswith("took 1 of 2")
    for size in ((2, 3), (4, 5)):
        interpreter.resize_tensor_input(0, size)
        interpreter.allocate_tensors()
        interpreter.invoke()
        assert interpreter.get_tensor(2).shape == size
    del interpreter  # before its delegate


def test_says_when_another_delegate_came_first(tmp_path):
    model = write(Graph([Operator("NEG", [Tensor("float32", [1])], [Tensor("float32")])]))
    report = tmp_path / "report.txt"
    delegates = [load_delegate(LIBRARY), load_delegate(LIBRARY, {"report": report})]
    Interpreter(model_content=model, experimental_delegates=delegates)
    assert report.read_text().endswith("an earlier delegate has taken these nodes\n")


def test_expands_sparse_weights(tmp_path):
    dense = mostly_zeros((6, 8))
    delegated = Delegated(pack(sparse_model(dense, [0, 1, 2, 3], {0: 2, 1: 4}, {1})), tmp_path)
    assert delegated.taken == 1
    np.testing.assert_array_equal(delegated.run([])[0], dense)


def test_litert_can_reset_a_recurrent_layer(tmp_path):
    case = Case("UNIDIRECTIONAL_SEQUENCE_LSTM", "float32", 0)
    delegated = Delegated(case.model, tmp_path)
    check(case, delegated, "float32")
    delegated.interpreter.reset_all_variables()
    check(case, delegated, "float32")


@pytest.mark.skipif(platform.machine() != "x86_64", reason="needs cpu_x86")
@pytest.mark.parametrize("source", ["option", "config"])
def test_leaves_what_the_chosen_backends_refuse(source, tmp_path):
    x, doubled = Tensor("float64", [1.5, -2.5]), Tensor("float32", shape=(2,))
    cast = Operator("CAST", [x], [doubled])
    add = Operator("ADD", [doubled, doubled], [Tensor("float32")], options("Add"))
    model = write(Graph([cast, add]))
    (tmp_path / "tenon.toml").write_text('backends = ["cpu_x86"]\n')
    settings = (
        {"backends": "cpu_x86"} if source == "option" else {"config": tmp_path / "tenon.toml"}
    )

    delegated = Delegated(model, tmp_path, threads=2, **settings)
    assert delegated.taken == 1
    assert delegated.left[0].startswith('left CAST "t1": no backend takes convert; cpu_x86: ')
    assert delegated.run([x.data])[0].tolist() == [3, -5]


def test_a_custom_operator_is_taken_only_if_a_plugin_brings_it(built_plugin, tmp_path):
    x = Tensor("float32", [1, 2])
    model = write(Graph([Operator("frozen.Twice", [x], [Tensor("float32")], b"")]))
    assert Delegated(model, tmp_path).taken == 0
    config = tmp_path / "tenon.toml"
    config.write_text(f'backends = ["frozen"]\nplugins = ["{built_plugin("frozen")}"]\n')
    assert Delegated(model, tmp_path, config=config).run([x.data])[0].tolist() == [2, 4]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"thread": 2}, "no option 'thread'"),
        ({"threads": "two"}, "must be a positive number, not 'two'"),
        ({"backends": "reference,abacus"}, "no backend 'abacus'"),
        ({"config": "absent.toml"}, "absent.toml"),
        ({"report": "absent/report.txt"}, "cannot write the report"),
    ],
)
def test_a_bad_option_is_named(settings, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ValueError, match=cause):
        load_delegate(LIBRARY, settings)


def test_a_host_that_takes_no_errors_finds_the_cause_on_standard_error(capfd):
    create = ctypes.CDLL(LIBRARY).tflite_plugin_create_delegate
    create.restype = ctypes.c_void_p
    keys, values = (ctypes.byref(ctypes.c_char_p(text)) for text in (b"thread", b"2"))
    assert create(keys, values, ctypes.c_size_t(1), None) is None
    assert "no option 'thread'" in capfd.readouterr().err


@each(name for name, entry in LOCAL.items() if entry["file"].endswith(".tflite"))
def test_real_models_are_right_by_the_yardstick(name, shared, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(YARDSTICK)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    suite = importlib.import_module("suite").load_suite(YARDSTICK / "suite.toml")
    model = next(model for model in suite if model.name == name)
    truth = importlib.import_module("accuracy").truth(model)

    delegated = Delegated(model.path().read_bytes(), tmp_path)
    answers = [delegated.run(sample) for sample in truth.samples]
    assert truth.same_form(answers)
    assert truth.excess(answers) <= 1
    assert delegated.taken > 0
    assert all("control flow and variables" in line for line in delegated.left)
