"""Recurrent layers."""

from ..writer import Operator, Tensor, options
from .draw import generates, like

NONE, RELU, RELU6, TANH = 0, 1, 3, 4
FLOAT_LAYERS = ("float32", "w8")


def state(*shape, type="float32", **quantisation):
    return Tensor(type, variable=True, shape=shape, **quantisation)


class Sequence:
    """The sizes of a layer, and its input."""

    def __init__(self, d, has_time):
        self.batch, self.depth, self.units = d.int(1, 3), d.channels(), d.int(1, 20)
        self.time_major = d.flag()
        steps = [d.int(1, 5), self.batch] if has_time else [self.batch]
        self.x = d.tensor([*(steps if self.time_major else steps[::-1]), self.depth], -1, 1)


def rnn_inputs(d, s):
    weights = [d.weights([s.units, depth], size=0.5) for depth in (s.depth, s.units)]
    return [*weights, d.tensor([s.units], constant=True), state(s.batch, s.units)]


def auxiliary(d, s, gates):
    """A second sequence and its weights in each direction: all, the sequence alone, or none."""
    weights = [d.weights([s.units, s.depth], size=0.5) if gate else None for gate in 2 * gates]
    sequence, nothing = d.tensor(s.x.shape), [None] * len(weights)
    # LiteRT's batch-major RNN overlooks a sequence without weights.
    alone = sequence if s.time_major or len(gates) > 1 else None
    return d.choice([sequence, *weights], [alone, *nothing], [None, *nothing])


@generates("RNN UNIDIRECTIONAL_SEQUENCE_RNN BIDIRECTIONAL_SEQUENCE_RNN", FLOAT_LAYERS)
def rnn(d, name):
    s = Sequence(d, name != "RNN")
    inputs, results = [s.x, *rnn_inputs(d, s)], [d.result()]
    fields = {"fusedActivationFunction": d.choice(NONE, RELU, RELU6, TANH)}
    if name == "RNN":
        return Operator(name, inputs, results, options("RNN", **fields))
    fields["timeMajor"] = s.time_major
    if name.startswith("UNI"):
        return Operator(name, inputs, results, options("SequenceRNN", **fields))
    inputs += [*rnn_inputs(d, s), *auxiliary(d, s, [True])]
    table = options("BidirectionalSequenceRNN", mergeOutputs=d.flag(), **fields)
    return Operator(name, inputs, results if table.mergeOutputs else [*results, d.result()], table)


class Lstm:
    """Draws which variant a layer is: half are plain, and the rest mix every extra."""

    def __init__(self, d, s):
        self.d, self.s = d, s
        plain = d.flag()
        coupled, self.peepholes, self.projected, self.normalised = (
            not plain and d.flag() for _ in range(4)
        )
        self.gates = [not coupled, True, True, True]
        self.outputs = d.int(1, 9) if self.projected else s.units
        self.fields = {
            "fusedActivationFunction": TANH if plain else d.choice(TANH, RELU),
            "cellClip": d.choice(0, 0.6),
            "projClip": d.choice(0, 0.4),
        }

    def each_gate(self, make, gates=None):
        return [make() if gate else None for gate in gates or self.gates]

    def vector(self):
        return self.d.tensor([self.s.units], -1, 1, constant=True)

    def weights(self, diagonal=False):
        d, s = self.d, self.s
        recurrent = [s.units] if diagonal else [s.units, self.outputs]
        peepholes = [self.peepholes and gate for gate in self.gates[:3]]
        return [
            *self.each_gate(lambda: d.weights([s.units, s.depth], size=0.5)),
            *self.each_gate(lambda: d.weights(recurrent, size=0.5)),
            *self.each_gate(lambda: d.weights([s.units]), peepholes),
            *self.each_gate(self.vector),
            d.weights([self.outputs, s.units]) if self.projected else None,
            d.tensor([self.outputs], -1, 1, True) if self.projected and d.flag() else None,
        ]

    def states(self):
        return [state(self.s.batch, self.outputs), state(self.s.batch, self.s.units)]


@generates("LSTM UNIDIRECTIONAL_SEQUENCE_LSTM", FLOAT_LAYERS)
def lstm(d, name):
    s = Sequence(d, name != "LSTM")
    layer = Lstm(d, s)
    if name == "LSTM":
        diagonal, table = False, options("LSTM", **layer.fields)
    else:
        diagonal = not layer.projected and d.int(0, 4) == 0
        table = options(
            "UnidirectionalSequenceLSTM",
            timeMajor=s.time_major,
            diagonalRecurrentTensors=diagonal,
            **layer.fields,
        )
    norms = layer.each_gate(layer.vector) if layer.normalised and s.units > 2 else [None] * 4
    inputs = [s.x, *layer.weights(diagonal), *layer.states(), *norms]
    return Operator(name, inputs, [d.result()], table)


@generates("BIDIRECTIONAL_SEQUENCE_LSTM", FLOAT_LAYERS)
def bidirectional_lstm(d, name):
    s = Sequence(d, True)
    layer = Lstm(d, s)
    inputs = [s.x, *layer.weights(), *layer.weights(), *layer.states(), *layer.states()]
    inputs += auxiliary(d, s, layer.gates)
    # Merging several batch-major sequences, LiteRT reads past the end of its state.
    merge = d.flag() and (s.time_major or s.batch == 1)
    table = options(
        "BidirectionalSequenceLSTM", mergeOutputs=merge, timeMajor=s.time_major, **layer.fields
    )
    return Operator(name, inputs, [d.result() for _ in range(2 - table.mergeOutputs)], table)


def fixed_point(d, count, size):
    return Tensor("int16", d.rng.integers(-32767, 32768, count), True, size / 32767)


@generates("UNIDIRECTIONAL_SEQUENCE_LSTM", ("q8",))
def integer_lstm(d, name):
    s = Sequence(d, True)
    layer = Lstm(d, s)
    normalised = layer.normalised and s.units > 8
    size = 0.5 if normalised else d.choice(0.5, 8)  # The larger saturates the gates.
    weights = layer.each_gate(lambda: d.weights([s.units, s.depth], size=size))
    recurrent = layer.each_gate(lambda: d.weights([s.units, layer.outputs], size=0.2))
    # With a projection, LiteRT applies peepholes to the wrong number of units.
    has_peephole = [layer.peepholes and not layer.projected and g for g in layer.gates[:3]]
    peepholes = layer.each_gate(lambda: fixed_point(d, s.units, 0.5), has_peephole)
    norms, biases = [None] * 4, [w and d.bias(s.x, w, s.units) for w in weights]
    if normalised:
        norms = layer.each_gate(lambda: fixed_point(d, s.units, 0.5))
        biases = [w and d.bias(Tensor("int16", scale=2.0**-10), w, s.units) for w in norms]

    hidden = Tensor("int8", scale=2 / 255, zero_point=d.int(-3, 3))
    projection = [None, None]
    if layer.projected:
        projection[0] = d.weights([layer.outputs, s.units], size=0.2)
        projection[1] = d.bias(hidden, projection[0], layer.outputs)
    h = state(s.batch, layer.outputs, type="int8", scale=hidden.scale, zero_point=hidden.zero_point)
    c = state(s.batch, s.units, type="int16", scale=2.0**-11)

    inputs = [s.x, *weights, *recurrent, *peepholes, *biases, *projection, h, c, *norms]
    table = options(
        "UnidirectionalSequenceLSTM",
        fusedActivationFunction=TANH,
        cellClip=layer.fields["cellClip"],
        timeMajor=s.time_major,
    )
    sums = [Tensor("int16", scale=2.0**-12) for _ in range(4)]
    return Operator(name, inputs, [like(h)], table, [*sums, hidden])


@generates("SVDF", (*FLOAT_LAYERS, "q8"))
def svdf(d, name):
    s, rank, memory = Sequence(d, False), d.int(1, 2), d.int(1, 6)
    filters = s.units * rank
    features = d.weights([filters, s.depth])
    if not d.quantised:
        bias = d.choice(None, d.tensor([s.units], constant=True))
        inputs = [
            s.x,
            features,
            d.weights([filters, memory]),
            bias,
            state(s.batch, filters * memory),
        ]
        table = options("SVDF", rank=rank, fusedActivationFunction=d.choice(NONE, RELU))
        return Operator(name, inputs, [d.result()], table)
    history = state(s.batch, filters * memory, type="int16", scale=2.0**-11)
    times = Tensor("int16", d.rng.integers(-1000, 1000, [filters, memory]), True, 1e-3)
    inputs = [s.x, features, times, d.bias(history, times, s.units), history]
    table = options("SVDF", rank=rank, fusedActivationFunction=RELU)
    return Operator(name, inputs, [Tensor("int8", scale=0.03, zero_point=-128)], table)
