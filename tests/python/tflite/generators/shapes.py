"""Operators that make, describe, cut or rearrange tensors."""

from ..writer import Operator, Tensor, constant, options
from .draw import ANY, INTEGERS, REALS, generates, like

NUMBERS = (*REALS, *INTEGERS)


def argument(d, values, types=("int32",)):
    """A shape, axis or bound: mostly a constant, but sometimes known only at run time."""
    return Tensor(d.choice(*types), values, constant=d.int(0, 3) > 0)


@generates("SHAPE RANK", ANY)
def describe(d, name):
    type, code = d.choice(("int32", 2), ("int64", 4)) if name == "SHAPE" else ("int32", 2)
    table = options("Shape", outType=code) if name == "SHAPE" else None
    return Operator(name, [d.tensor(d.shape())], [Tensor(type)], table)


@generates("BROADCAST_ARGS", INTEGERS)
def broadcast_args(d, name):
    shape = d.shape()
    parts = [[d.choice(n, 1) for n in shape[d.int(0, len(shape) - 1) :]] for _ in range(2)]
    return Operator(name, [argument(d, part, [d.type]) for part in parts], [d.result()])


@generates("FILL", ("float32", "float16", "q8", "q16", *INTEGERS, "bool"))
def fill(d, name):
    value = d.tensor([])
    return Operator(name, [argument(d, d.shape(), INTEGERS), value], [like(value)])


@generates("ZEROS_LIKE", ("float32", *INTEGERS))
def zeros_like(d, name):
    return Operator(name, [d.tensor(d.shape())], [d.result()])


@generates("RANGE", ("float32", *INTEGERS))
def range_of(d, name):
    start, step = d.int(-5, 5), d.choice(1, 2, -3) * (0.75 if d.type == "float32" else 1)
    bounds = [start, start + step * d.rng.uniform(1, 9), step]
    return Operator(name, [argument(d, bound, [d.type]) for bound in bounds], [d.result()])


@generates("RESHAPE", ANY)
def reshape(d, name):
    x = d.tensor(d.shape())
    shape = [*d.rng.permutation(x.shape).tolist(), 1]
    shape[d.axis(len(shape))] = -1
    if d.flag():
        return Operator(name, [x], [like(x)], options("Reshape", newShape=shape))
    return Operator(name, [x, argument(d, shape)], [like(x)])


@generates("SQUEEZE", ANY)
def squeeze(d, name):
    x = d.tensor(d.ints(1, 2, d.int(1, 5)))
    rank = len(x.shape)
    axes = [a - d.choice(0, rank) for a in range(rank) if x.shape[a] == 1 and d.flag()]
    return Operator(name, [x], [like(x)], options("Squeeze", squeezeDims=axes))


@generates("EXPAND_DIMS", ANY)
def expand_dims(d, name):
    x = d.tensor(d.shape())
    return Operator(name, [x, argument(d, d.axis(len(x.shape) + 1))], [like(x)])


@generates("TRANSPOSE", ANY)
def transpose(d, name):
    x = d.tensor([*d.shape(0, 4), d.channels()])
    return Operator(name, [x, argument(d, d.rng.permutation(len(x.shape)))], [like(x)])


@generates("BROADCAST_TO", ANY)
def broadcast_to(d, name):
    shape = d.shape(1, 5)
    x = d.tensor([d.choice(n, 1) for n in shape[d.int(0, len(shape) - 1) :]])
    return Operator(name, [x, argument(d, shape, INTEGERS)], [like(x)], version=2)


@generates("TILE", ANY)
def tile(d, name):
    x = d.tensor(d.shape(1, 5))
    return Operator(name, [x, argument(d, d.ints(1, 3, len(x.shape)), INTEGERS)], [like(x)])


@generates("CONCATENATION", ANY)
def concatenation(d, name):
    first = d.tensor(d.shape())
    axis, inputs = d.axis(len(first.shape)), [first]
    rescales = d.precision == "qu8" and d.flag()  # LiteRT takes several scales for uint8 alone.
    for _ in range(d.int(0, 3)):
        shape = list(first.shape)
        shape[axis] = d.channels()
        inputs.append(d.tensor(shape) if rescales else d.beside(first, shape, d.flag()))
    result = d.result() if rescales else like(first)
    return Operator(name, inputs, [result], options("Concatenation", axis=axis))


@generates("PACK", NUMBERS)
def pack(d, name):
    first = d.tensor(d.shape(0, 3))
    inputs = [first, *(d.beside(first, first.shape) for _ in range(d.int(0, 3)))]
    table = options("Pack", valuesCount=len(inputs), axis=d.axis(len(first.shape) + 1))
    return Operator(name, inputs, [like(first)], table)


@generates("UNPACK", (*REALS, "int32", "bool"))
def unpack(d, name):
    x = d.tensor(d.shape())
    axis = d.axis(len(x.shape))
    results = [like(x) for _ in range(x.shape[axis])]
    return Operator(name, [x], results, options("Unpack", num=len(results), axis=axis))


@generates("SPLIT SPLIT_V", NUMBERS)
def split(d, name):
    shape, count = d.shape(), d.int(1, 4)
    axis = d.axis(len(shape))
    sizes = [d.int(1, 4)] * count if name == "SPLIT" else d.ints(1, 4, count)
    shape[axis] = sum(sizes)
    x = d.tensor(shape)
    results = [like(x) for _ in sizes]
    if name == "SPLIT":
        return Operator(name, [constant(axis), x], results, options("Split", numSplits=count))
    if d.flag():
        sizes[d.axis(count)] = -1
    inputs = [x, argument(d, sizes, INTEGERS), constant(axis)]
    return Operator(name, inputs, results, options("SplitV", numSplits=count))


@generates("PAD PADV2", NUMBERS)
def pad(d, name):
    x = d.tensor([*d.shape(0, 4), d.channels()])
    inputs = [x, constant([d.ints(0, d.choice(0, 3), 2) for _ in x.shape], d.choice(*INTEGERS))]
    if name == "PADV2":
        inputs.append(d.beside(x, d.choice([], [1]), d.flag()))
    return Operator(name, inputs, [like(x)])


@generates("MIRROR_PAD", NUMBERS)
def mirror_pad(d, name):
    x, symmetric = d.tensor(d.shape()), d.int(0, 1)
    amounts = constant([d.ints(0, n - 1 + symmetric, 2) for n in x.shape], d.choice(*INTEGERS))
    return Operator(name, [x, amounts], [like(x)], options("MirrorPad", mode=symmetric))


@generates("REVERSE_V2", ANY)
def reverse(d, name):
    x = d.tensor(d.shape())
    first = d.int(0, len(x.shape) - 1)
    axes = list(range(first, d.int(first, len(x.shape) - 1) + 1))
    return Operator(name, [x, constant(axes)], [like(x)])


@generates("REVERSE_SEQUENCE", ("float32", "qu8", "int16", *INTEGERS))
def reverse_sequence(d, name):
    x = d.tensor(d.shape(2))
    time, batch = d.rng.permutation(len(x.shape))[:2].tolist()
    lengths = Tensor(d.choice(*INTEGERS), d.ints(1, x.shape[time], x.shape[batch]))
    table = options("ReverseSequence", seqDim=time, batchDim=batch)
    return Operator(name, [x, lengths], [like(x)], table)


@generates("SLICE", ANY)
def slice_of(d, name):
    x, type = d.tensor(d.shape(1, 5)), d.choice(*INTEGERS)
    begin = [d.int(0, n - 1) for n in x.shape]
    sizes = [d.int(1, n - b) if d.int(0, 5) else -1 for n, b in zip(x.shape, begin, strict=True)]
    return Operator(name, [x, Tensor(type, begin, d.flag()), argument(d, sizes, [type])], [like(x)])


@generates("STRIDED_SLICE", ANY)
def strided_slice(d, name):
    """Draws an index as Python would write it, such as x[1, None, ..., ::-2]."""
    x = d.tensor(d.shape(1, 4, least_size=2))
    if d.int(0, 5) == 0:
        begin = [d.int(0, n - 1) for n in x.shape]
        lengths = [d.int(1, n - b) for n, b in zip(x.shape, begin, strict=True)]
        arguments = map(constant, (begin, lengths, d.ints(1, 2, len(begin))))
        return Operator(name, [x, *arguments], [like(x)], options("StridedSlice", offset=True))

    entries = []  # (masks, begin, end, stride)
    for n in x.shape:
        masks = d.choice(["shrinkAxis"], [], [], ["begin"], ["end"], ["begin", "end"])
        if masks == ["shrinkAxis"]:
            index = d.axis(n)
            entries.append((masks, index, index + 1, 1))
            continue
        low = d.int(0, n - 2)
        bounds = [low - d.choice(0, n), d.choice(d.int(low + 1, n - 1), n + 2)]
        stride = d.choice(1, 1, 2, -1, -2)
        entries.append((masks, *bounds[:: 1 if stride > 0 else -1], stride))
    if d.flag():
        first = d.int(0, len(entries) - 1)
        entries[first : d.int(first + 1, len(entries))] = [(["ellipsis"], 0, 0, 1)]
    if d.flag():
        entries.insert(d.int(0, len(entries)), (["newAxis"], 0, 0, 1))

    masks, *arguments = zip(*entries, strict=True)
    fields = {
        f"{kind}Mask": sum(1 << i for i, mask in enumerate(masks) if kind in mask)
        for kind in ("begin", "end", "ellipsis", "newAxis", "shrinkAxis")
    }
    inputs = [x, *(argument(d, values) for values in arguments)]
    return Operator(name, inputs, [like(x)], options("StridedSlice", **fields))


@generates("DYNAMIC_UPDATE_SLICE", ("float32", "float16", "q8", *INTEGERS, "bool"))
def dynamic_update_slice(d, name):
    x = d.tensor(d.shape())
    update = d.beside(x, [d.choice(n, d.int(1, n)) for n in x.shape])
    starts = Tensor(d.choice(*INTEGERS), d.ints(-1, 5, len(x.shape)), d.flag())
    return Operator(name, [x, update, starts], [like(x)])


@generates("REAL IMAG COMPLEX_ABS RFFT2D")
def spectrum(d, name):
    """Complex numbers cannot be inputs or outputs, so this is a transform, a move and a part."""
    x = d.tensor([*d.shape(0, 2), d.int(1, 9), d.int(1, 40)])
    lengths = [d.choice(1, 2, 4, 8), d.choice(2, 32, 512, 1024)]
    transformed, moved = Tensor("complex64"), Tensor("complex64")
    columns = lengths[0] * (lengths[1] // 2 + 1)
    return [
        Operator("RFFT2D", [x, constant(lengths)], [transformed]),
        Operator("RESHAPE", [transformed, constant([-1, columns])], [moved]),
        Operator("IMAG" if name == "RFFT2D" else name, [moved], [d.result()]),
    ]
