"""NNAPI's C interface through ctypes, and models in the form of the conformance vectors."""

import ctypes
import enum
import os
from contextlib import ExitStack
from ctypes import POINTER, byref, c_bool, c_float, c_int32, c_size_t, c_uint32, c_void_p

import numpy as np

import tenon

# Each of these two is in the order of the API's numbering.
OPERAND_TYPES = {
    "FLOAT32": "float32",
    "INT32": "int32",
    "UINT32": "uint32",
    "TENSOR_FLOAT32": "float32",
    "TENSOR_INT32": "int32",
    "TENSOR_QUANT8_ASYMM": "uint8",
    "BOOL": "bool",
    "TENSOR_QUANT16_SYMM": "int16",
    "TENSOR_FLOAT16": "float16",
    "TENSOR_BOOL8": "bool",
    "FLOAT16": "float16",
    "TENSOR_QUANT8_SYMM_PER_CHANNEL": "int8",
    "TENSOR_QUANT16_ASYMM": "uint16",
    "TENSOR_QUANT8_SYMM": "int8",
    "TENSOR_QUANT8_ASYMM_SIGNED": "int8",
    "SUBGRAPH": "uint32",
}
OPERATIONS = """
    ADD AVERAGE_POOL_2D CONCATENATION CONV_2D DEPTHWISE_CONV_2D DEPTH_TO_SPACE DEQUANTIZE
    EMBEDDING_LOOKUP FLOOR FULLY_CONNECTED HASHTABLE_LOOKUP L2_NORMALIZATION L2_POOL_2D
    LOCAL_RESPONSE_NORMALIZATION LOGISTIC LSH_PROJECTION LSTM MAX_POOL_2D MUL RELU RELU1 RELU6
    RESHAPE RESIZE_BILINEAR RNN SOFTMAX SPACE_TO_DEPTH SVDF TANH BATCH_TO_SPACE_ND DIV MEAN PAD
    SPACE_TO_BATCH_ND SQUEEZE STRIDED_SLICE SUB TRANSPOSE ABS ARGMAX ARGMIN
    AXIS_ALIGNED_BBOX_TRANSFORM BIDIRECTIONAL_SEQUENCE_LSTM BIDIRECTIONAL_SEQUENCE_RNN
    BOX_WITH_NMS_LIMIT CAST CHANNEL_SHUFFLE DETECTION_POSTPROCESSING EQUAL EXP EXPAND_DIMS GATHER
    GENERATE_PROPOSALS GREATER GREATER_EQUAL GROUPED_CONV_2D HEATMAP_MAX_KEYPOINT
    INSTANCE_NORMALIZATION LESS LESS_EQUAL LOG LOGICAL_AND LOGICAL_NOT LOGICAL_OR LOG_SOFTMAX
    MAXIMUM MINIMUM NEG NOT_EQUAL PAD_V2 POW PRELU QUANTIZE QUANTIZED_16BIT_LSTM
    RANDOM_MULTINOMIAL REDUCE_ALL REDUCE_ANY REDUCE_MAX REDUCE_MIN REDUCE_PROD REDUCE_SUM
    ROI_ALIGN ROI_POOLING RSQRT SELECT SIN SLICE SPLIT SQRT TILE TOPK_V2 TRANSPOSE_CONV_2D
    UNIDIRECTIONAL_SEQUENCE_LSTM UNIDIRECTIONAL_SEQUENCE_RNN RESIZE_NEAREST_NEIGHBOR
    QUANTIZED_LSTM IF WHILE ELU HARD_SWISH FILL RANK BATCH_MATMUL PACK MIRROR_PAD REVERSE
    """
OPERAND_CODES = {name: code for code, name in enumerate(OPERAND_TYPES)}
OPERATION_CODES = {name: code for code, name in enumerate(OPERATIONS.split())}

Status = enum.IntEnum(
    "Status",
    "OUT_OF_MEMORY INCOMPLETE UNEXPECTED_NULL BAD_DATA OP_FAILED BAD_STATE UNMAPPABLE "
    "OUTPUT_INSUFFICIENT_SIZE UNAVAILABLE_DEVICE MISSED_DEADLINE_TRANSIENT",
)

library = ctypes.CDLL(os.fspath(tenon.library_path("neuralnetworks")))


class Refusal(Exception):
    def __init__(self, function, code):
        self.status = Status(code)
        super().__init__(f"{function} gave {self.status.name}")


class OperandType(ctypes.Structure):
    _fields_ = (
        ("code", c_int32),
        ("rank", c_uint32),
        ("sizes", POINTER(c_uint32)),
        ("scale", c_float),
        ("zero_point", c_int32),
    )


class ChannelScales(ctypes.Structure):
    _fields_ = (("axis", c_uint32), ("count", c_uint32), ("scales", POINTER(c_float)))


def call(function, *arguments):
    """Calls ANeuralNetworks<function>, and raises unless it succeeds."""
    if code := getattr(library, "ANeuralNetworks" + function)(*arguments):
        raise Refusal(function, code)


def counted(items, item_type=c_uint32):
    return len(items), (item_type * len(items))(*items)


def operand_type(operand):
    return byref(
        OperandType(
            OPERAND_CODES[operand["type"]],
            *counted(operand["dims"]),
            operand.get("scale", 0),
            operand.get("zero_point", 0),
        )
    )


def buffer_of(array):
    """A pointer and a length; null for None."""
    if array is None:
        return None, c_size_t(0)
    return c_void_p(array.ctypes.data), c_size_t(array.nbytes)


def data_of(operand):
    if not operand.get("data"):
        return None
    return np.frombuffer(bytes.fromhex(operand["data"]), OPERAND_TYPES[operand["type"]])


def devices():
    """Handles by name."""
    count, found = c_uint32(), {}
    call("_getDeviceCount", byref(count))
    for index in range(count.value):
        device, name = c_void_p(), ctypes.c_char_p()
        call("_getDevice", index, byref(device))
        call("Device_getName", device, byref(name))
        found[name.value.decode()] = device
    return found


def supported_operations(model, operation_count, device):
    answers = (c_bool * operation_count)()
    call("Model_getSupportedOperationsForDevices", model, byref(device), 1, answers)
    return list(answers)


def output_shape(execution, index):
    rank = c_uint32()
    call("Execution_getOutputOperandRank", execution, index, byref(rank))
    sizes = (c_uint32 * rank.value)()
    if rank.value:
        call("Execution_getOutputOperandDimensions", execution, index, sizes)
    return list(sizes)


class Objects(ExitStack):
    """Makes the API's objects, and frees them on exit."""

    def __init__(self):
        super().__init__()
        self.constants = []

    def create(self, function, *arguments, kind=None):
        handle = c_void_p()
        call(function, *arguments, byref(handle))
        free = getattr(library, f"ANeuralNetworks{kind or function.partition('_')[0]}_free")
        self.callback(free, handle)
        return handle

    def unfinished_model(self, graph, referenced=()):
        model = self.create("Model_create")
        for index, operand in enumerate(graph["operands"]):
            call("Model_addOperand", model, operand_type(operand))
            if "channel_scales" in operand:
                scales = counted(operand["channel_scales"], c_float)
                channels = byref(ChannelScales(operand.get("channel_dim", 0), *scales))
                call("Model_setOperandSymmPerChannelQuantParams", model, index, channels)
            if operand["lifetime"] == "SUBGRAPH":
                other = self.model(referenced[data_of(operand)[0]], referenced)
                call("Model_setOperandValueFromModel", model, index, other)
            elif operand["lifetime"].startswith(("CONSTANT", "NO_VALUE")):
                self.constants.append(data_of(operand))
                call("Model_setOperandValue", model, index, *buffer_of(self.constants[-1]))
        for operation in graph["operations"]:
            operands = *counted(operation["inputs"]), *counted(operation["outputs"])
            call("Model_addOperation", model, OPERATION_CODES[operation["type"]], *operands)
        ports = *counted(graph["inputs"]), *counted(graph["outputs"])
        call("Model_identifyInputsAndOutputs", model, *ports)
        call("Model_relaxComputationFloat32toFloat16", model, graph.get("relaxed", False))
        return model

    def model(self, graph, referenced=None):
        model = self.unfinished_model(graph, referenced or graph.get("referenced", ()))
        call("Model_finish", model)
        return model

    def compilation(self, model, device=None):
        if device:
            compilation = self.create("Compilation_createForDevices", model, byref(device), 1)
        else:
            compilation = self.create("Compilation_create", model)
        call("Compilation_finish", compilation)
        return compilation

    def execution(self, compilation, inputs=(), outputs=()):
        """On arrays, which the caller keeps. None is an omitted one."""
        execution = self.create("Execution_create", compilation)
        for index, array in enumerate(inputs):
            call("Execution_setInput", execution, index, None, *buffer_of(array))
        for index, array in enumerate(outputs):
            call("Execution_setOutput", execution, index, None, *buffer_of(array))
        return execution
