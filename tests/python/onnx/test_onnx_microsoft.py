"""The operators that ONNX Runtime's quantiser and optimisers write, against ONNX Runtime."""

import numpy as np
import onnx
import pytest
from onnx_graphs import (
    MICROSOFT,
    Fed,
    assert_same,
    check_seeds,
    choose,
    codes,
    floats,
    one_node,
    run_onnxruntime,
    run_tenon,
    sizes,
)

import tenon


def microsoft(op, *operands, **options):
    return one_node(f"{MICROSOFT}.{op}", *operands, **options)


def scaling(rng, dtype, step=0.02):
    """A scale and a zero point. Now and then the scale is an input of the model."""
    scale = np.float32(step * rng.uniform(0.5, 2))
    middle = 128 if dtype == np.uint8 else 0
    return choose(rng, scale, scale, Fed(scale)), dtype(middle + rng.integers(-20, 20))


def quantized(rng, dtype, *shape):
    return Fed(codes(rng, dtype, *shape)), *scaling(rng, dtype)


def small_weights(rng, *shape):
    """Within 7 bits, so that ONNX Runtime's sums of pairs do not saturate."""
    return rng.integers(-63, 64, shape, np.int8)


def channel_scales(rng, count):
    return rng.uniform(0.005, 0.02, choose(rng, (), (count,))).astype(np.float32)


def on_codes(op, *shapes, step=0.02, before=(), **attributes):
    def generate(rng):
        dtype = choose(rng, np.uint8, np.int8)
        operands = [part for shape in shapes for part in quantized(rng, dtype, *shape)]
        return microsoft(op, *before, *operands, *scaling(rng, dtype, step), **attributes)

    return generate


def qlinear_concat(rng):
    parts = *quantized(rng, np.uint8, 2, 3, 4), *quantized(rng, np.uint8, 2, 5, 4)
    return microsoft("QLinearConcat", np.float32(0.03), np.uint8(100), *parts, axis=1)


def qlinear_softmax(rng):
    operands = codes(rng, np.uint8, 2, 3, 4), np.float32(0.02), np.uint8(7)
    made, feed = microsoft("QLinearSoftmax", *operands, np.float32(1 / 256), np.uint8(0), axis=1)
    made.graph.node[0].attribute.append(onnx.helper.make_attribute("opset", choose(rng, 11, 13)))
    return made, feed


def quantized_gemm(rng):
    rows, depth, columns = sizes(rng, 1, 9, 3)
    flips = {"transA": choose(rng, 0, 1), "transB": choose(rng, 0, 1)}
    a = quantized(rng, np.uint8, *[rows, depth][:: 1 - 2 * flips["transA"]])
    b = small_weights(rng, *[depth, columns][:: 1 - 2 * flips["transB"]])
    scales = channel_scales(rng, columns)
    bias = choose(rng, None, rng.integers(-999, 999, columns, np.int32))
    output = choose(rng, (), scaling(rng, np.uint8, 0.05))
    operands = *a, b, scales, np.zeros(scales.shape, np.int8), bias, *output
    return microsoft("QGemm", *operands, alpha=choose(rng, 1.0, 1.0, 0.5), **flips)


def dynamic_quantize_matmul(rng):
    scales = channel_scales(rng, 5)
    zeros = choose(rng, None, rng.integers(-5, 5, scales.shape, np.int8))
    operands = floats(rng, 2, 3, 9), small_weights(rng, 9, 5), scales, zeros, floats(rng, 5)
    return microsoft("DynamicQuantizeMatMul", *operands)


def matmul_integer_to_float(rng):
    x, scale, zero = quantized(rng, np.uint8, 2, 3, 9)
    operands = (
        x,
        small_weights(rng, 9, 5),
        scale,
        channel_scales(rng, 5),
        zero,
        None,
        floats(rng, 5),
    )
    return microsoft("MatMulIntegerToFloat", *operands)


def matmul_n_bits(rng):
    bits, block = choose(rng, 4, 4, 2, 8), choose(rng, 16, 32)
    depth, columns = choose(rng, 32, 96, 40), choose(rng, 1, 5, 16)
    blocks = -(-depth // block)
    weights = codes(rng, np.uint8, columns, blocks, block * bits // 8)
    scales = choose(rng, np.abs, np.abs, np.array)(floats(rng, columns, blocks))
    zeros = choose(rng, None, codes(rng, np.uint8, columns, -(-blocks * bits // 8)))
    if bits == 4 and rng.random() < 0.2:
        zeros = 8 + floats(rng, columns, blocks)
    operands = floats(rng, 2, 3, depth), weights, scales, zeros, None, floats(rng, columns)
    return microsoft("MatMulNBits", *operands, K=depth, N=columns, bits=bits, block_size=block)


def gather_block_quantized(rng):
    kind = choose(rng, onnx.TensorProto.UINT8, onnx.TensorProto.INT4, onnx.TensorProto.UINT4)

    def packed(count):
        data = codes(rng, np.uint8, 6, count // 2)
        shape = data.shape if kind == onnx.TensorProto.UINT8 else (6, count)
        return onnx.helper.make_tensor("", kind, shape, data.tobytes(), raw=True)

    operands = packed(32), Fed(rng.integers(-6, 6, (2, 3))), floats(rng, 6, 2)
    return microsoft("GatherBlockQuantized", *operands, choose(rng, None, packed(2)), block_size=16)


def attention_mask(rng, steps, total):
    flags = [
        (rng.random(shape) < 0.7).astype(np.int32) for shape in [(2, total), (2, steps, total)]
    ]
    for mask in flags:
        mask[..., 0] = 1
    ends = rng.integers(2, total + 1, 2, np.int32)
    return choose(rng, None, *map(Fed, flags), Fed(ends))


def attention(rng):
    past = choose(rng, 0, 3)
    operands = (
        floats(rng, 2, 4, 5),
        floats(rng, 5, 24),
        floats(rng, 24),
        attention_mask(rng, 4, 4 + past),
        Fed(floats(rng, 2, 2, 2, past, 4)) if past else None,
        None if past else choose(rng, None, Fed(floats(rng, 1, 2, 4, 4))),
    )
    attributes = {"unidirectional": choose(rng, 0, 1), "scale": choose(rng, None, 0.3)}
    return microsoft("Attention", *operands, num_heads=2, outputs=2 if past else 1, **attributes)


def attention_with_padding_at_both_ends(rng):
    operands = (
        floats(rng, 2, 6, 5),
        floats(rng, 5, 22),
        floats(rng, 22),
        Fed(np.int32([5, 6, 2, 0])),
    )
    return microsoft("Attention", *operands, num_heads=2, qkv_hidden_sizes=[8, 8, 6])


def quantized_attention(rng):
    x, scale, zero = quantized(rng, np.uint8, 2, 4, 5)
    weights = small_weights(rng, 5, 24), floats(rng, 24)
    operands = x, *weights, scale, channel_scales(rng, 24), attention_mask(rng, 4, 4), zero
    return microsoft("QAttention", *operands, num_heads=2, unidirectional=choose(rng, 0, 1))


def multi_head_attention(rng):
    past, keys = choose(rng, (0, 5), (0, 3), (4, 3))
    operands = (
        *(Fed(floats(rng, 2, steps, 8)) for steps in (3, keys, keys)),
        choose(rng, None, floats(rng, 24)),
        attention_mask(rng, 3, past + keys),
        choose(rng, None, Fed(floats(rng, 2, 2, 3, past + keys))),
        *(Fed(floats(rng, 2, 2, past, 4)) if past else None for _ in range(2)),
    )
    causal = choose(rng, 0, 1) if keys == 3 else 0
    outputs = 3 if past else 1
    return microsoft(
        "MultiHeadAttention", *operands, num_heads=2, unidirectional=causal, outputs=outputs
    )


def group_query_attention(rng):
    batch, past, steps = choose(rng, (2, 0, 4), (2, 5, 1), (1, 3, 3))
    parts = [floats(rng, batch, steps, heads * 16) for heads in (4, 2, 2)]
    operands = (
        *choose(rng, map(Fed, parts), (np.concatenate(parts, -1), None, None)),
        *(Fed(floats(rng, batch, 2, past, 16)) for _ in range(2)),
        Fed(np.full(batch, past + steps - 1, np.int32)),
        Fed(np.int32(past + steps)),
        *(floats(rng, 8, 8) for _ in range(2)),
    )
    attributes = {
        "do_rotary": choose(rng, 0, 1),
        "rotary_interleaved": choose(rng, 0, 1),
        "local_window_size": choose(rng, -1, 2),
        "softcap": choose(rng, 0.0, 2.0),
    }
    return microsoft(
        "GroupQueryAttention", *operands, num_heads=4, kv_num_heads=2, outputs=3, **attributes
    )


def rotary_embedding(rng):
    x = floats(rng, *choose(rng, (2, 3, 16), (2, 2, 3, 8)))
    positions = choose(rng, np.array([2]), rng.integers(0, 9, (2, 3)))
    partly = choose(rng, {}, {"rotary_embedding_dim": 4, "num_heads": 2})
    tables = (floats(rng, 9, 2 if partly else 4) for _ in range(2))
    return microsoft(
        "RotaryEmbedding", x, Fed(positions), *tables, interleaved=choose(rng, 0, 1), **partly
    )


def embed_layer_normalization(rng):
    words, segments = (rng.integers(0, count, (2, 4), np.int32) for count in (9, 2))
    tables = floats(rng, 9, 6), floats(rng, 7, 6), floats(rng, 2, 6)
    mask = choose(rng, None, Fed(np.int32([[1, 1, 1, 0], [1, 0, 0, 0]])))
    operands = words, Fed(segments), *tables, floats(rng, 6), floats(rng, 6), mask
    return microsoft("EmbedLayerNormalization", *operands, outputs=3)


def quantized_embed_layer_normalization(rng):
    words, segments = (rng.integers(0, count, (2, 4), np.int32) for count in (9, 2))
    tables = [codes(rng, np.uint8, *shape) for shape in [(9, 6), (7, 6), (2, 6), (6,), (6,)]]
    scales, zeros = zip(*(scaling(rng, np.uint8) for _ in tables), strict=True)
    operands = words, Fed(segments), *tables, Fed(np.int32([[1, 1, 1, 0], [1, 0, 0, 0]]))
    return microsoft("QEmbedLayerNormalization", *operands, *scales, *zeros, outputs=2)


def on_floats(op, *shapes, **options):
    return lambda rng: microsoft(op, *(floats(rng, *shape) for shape in shapes), **options)


SKIP = {"outputs": ["y", "", "", "sum"], "epsilon": 1e-5}
POOL = {"kernel_shape": [3, 2], "strides": [2, 1], "pads": [1, 0, 1, 1], "count_include_pad": 1}
GENERATORS = {
    "Attention": attention,
    "Attention.both_ends": attention_with_padding_at_both_ends,
    "BiasGelu": on_floats("BiasGelu", (3, 7), (7,)),
    "DequantizeLinear": lambda rng: microsoft("DequantizeLinear", *quantized(rng, np.int16, 9)),
    "DynamicQuantizeMatMul": dynamic_quantize_matmul,
    "EmbedLayerNormalization": embed_layer_normalization,
    "FastGelu": on_floats("FastGelu", (3, 7), (7,)),
    "FusedConv": on_floats(
        "FusedConv",
        (1, 2, 5, 5),
        (3, 2, 3, 3),
        (3,),
        (1, 3, 3, 3),
        activation="Clip",
        activation_params=[-0.5, 1.0],
    ),
    "FusedGemm": on_floats(
        "FusedGemm", (3, 4), (4, 5), (5,), activation="LeakyRelu", activation_alpha=0.2
    ),
    "FusedMatMul": on_floats(
        "FusedMatMul", (4, 2, 3), (2, 5, 4), transBatchA=1, transA=1, transB=1, alpha=0.5
    ),
    "GatherBlockQuantized": gather_block_quantized,
    "Gelu": on_floats("Gelu", (3, 7)),
    "GroupQueryAttention": group_query_attention,
    "MatMulIntegerToFloat": matmul_integer_to_float,
    "MatMulNBits": matmul_n_bits,
    "MultiHeadAttention": multi_head_attention,
    "QAttention": quantized_attention,
    "QEmbedLayerNormalization": quantized_embed_layer_normalization,
    "QGemm": quantized_gemm,
    "QLinearAdd": on_codes("QLinearAdd", (2, 3, 4), (3, 1), step=0.04),
    "QLinearAveragePool": on_codes("QLinearAveragePool", (2, 3, 6, 5), **POOL),
    "QLinearAveragePool.channels_last": on_codes(
        "QLinearAveragePool", (2, 6, 5, 3), channels_last=1, **POOL
    ),
    "QLinearConcat": qlinear_concat,
    "QLinearGlobalAveragePool": on_codes("QLinearGlobalAveragePool", (2, 3, 4, 5), channels_last=0),
    "QLinearLeakyRelu": on_codes("QLinearLeakyRelu", (99,), alpha=0.2),
    "QLinearMul": on_codes("QLinearMul", (2, 3, 4), (3, 1), step=0.05),
    "QLinearSigmoid": on_codes("QLinearSigmoid", (99,), step=0.01),
    "QLinearSoftmax": qlinear_softmax,
    "QLinearWhere": on_codes("QLinearWhere", (9, 2), (9, 2), before=[np.array([True, False])]),
    "QuantizeLinear": lambda rng: microsoft(
        "QuantizeLinear", floats(rng, 9), *scaling(rng, np.int16)
    ),
    "QuickGelu": on_floats("QuickGelu", (3, 7), alpha=1.5),
    "RotaryEmbedding": rotary_embedding,
    "SkipLayerNormalization": on_floats(
        "SkipLayerNormalization", (2, 3, 7), (2, 3, 7), (7,), (7,), (7,), **SKIP
    ),
    "SkipSimplifiedLayerNormalization": on_floats(
        "SkipSimplifiedLayerNormalization", (2, 3, 7), (2, 3, 7), (7,), (7,), **SKIP
    ),
}


@pytest.mark.parametrize("name", GENERATORS)
def test_operator_agrees_with_onnxruntime(name):
    check_seeds(GENERATORS[name], steps=1 if name.startswith(("QGemm", "QLinear")) else 0)


def test_quantized_lstm_is_an_lstm_on_the_dequantized_weights():
    rng = np.random.default_rng(0)
    x, bias = floats(rng, 4, 2, 5), floats(rng, 2, 24)
    tables = [small_weights(rng, 2, depth, 12) for depth in (5, 3)]
    scales = [rng.uniform(0.005, 0.02, shape).astype(np.float32) for shape in [(2, 12), (2,)]]
    zeros = [np.full(scale.shape, 3, np.int8) for scale in scales]
    options = {"hidden_size": 3, "direction": "bidirectional", "outputs": 3}
    operands = x, *tables, bias, *[None] * 4, scales[0], zeros[0], scales[1], zeros[1]
    real = [
        ((table - np.float32(3)) * scale.reshape(2, 1, -1)).transpose(0, 2, 1)
        for table, scale in zip(tables, scales, strict=True)
    ]
    assert_same(
        run_tenon(*microsoft("DynamicQuantizeLSTM", *operands, **options)),
        run_onnxruntime(*one_node("LSTM", x, *real, bias, **options)),
    )


def test_every_operator_of_the_domain_is_tested():
    taken = {name for name in tenon.supported_operators()["onnx"] if name.startswith(MICROSOFT)}
    tested = {name.partition(".")[0] for name in GENERATORS} | {"DynamicQuantizeLSTM"}
    assert taken == {f"{MICROSOFT}.{name}" for name in tested}
