#include "core/c_api/operation.hpp"

#include <algorithm>
#include <cstring>

#include "core/c_api/boundary.hpp"

namespace tenon::c_api {
namespace {

// The parts of a TenonOperation, in the Builder's terms.
class Call {
 public:
  Call(Builder& builder, const TenonOperation& operation) : b_(builder), operation_(operation) {
    for (const TenonValue id :
         given(operation.inputs, operation.input_count, "the list of inputs")) {
      if (id < TENON_ABSENT) throw Error("an input is not a value of this graph");
      inputs.push_back({id});
    }
  }

  Value operator[](size_t i) const { return i < inputs.size() ? inputs[i] : Value{}; }

  template <class Attributes>
  const Attributes& as() const {
    return *given(static_cast<const Attributes*>(operation_.attributes),
                  "the struct of attributes");
  }

  TensorInfo declared() const { return from_c(*given(operation_.result, "the result's info")); }

  Result result() const {
    Result result;
    if (operation_.result != nullptr) result.encoding = declared().encoding;
    if (operation_.clamp != nullptr) result.clamp = {operation_.clamp[0], operation_.clamp[1]};
    return result;
  }

  // One entry for each axis of the first input.
  template <class Entry>
  Shape per_axis(const Entry* entries) const {
    return {entries, entries + b_.rank((*this)[0])};
  }

  Window window(const TenonWindow& window) const {
    const int rank = std::clamp(b_.rank((*this)[0]) - 2, 0, int{TENON_MAX_SPATIAL_RANK});
    const auto spatial = [&](const int32_t* entries) { return Shape(entries, entries + rank); };
    const bool has_weights =
        operation_.op == TENON_OP_CONV || operation_.op == TENON_OP_CONV_TRANSPOSE;
    return {has_weights ? Shape{} : spatial(window.size), spatial(window.stride),
            spatial(window.dilation), spatial(window.pad_begin), spatial(window.pad_end)};
  }

  static Axes axes(uint32_t bits) {
    Axes axes;
    for (int axis = 0; bits != 0; ++axis, bits >>= 1) {
      if ((bits & 1) != 0) axes.push_back(axis);
    }
    return axes;
  }

  std::vector<Resampling> resamplings() const {
    std::vector<Resampling> axes;
    for (size_t i = 1; i < inputs.size(); i += 2) {
      const std::vector<int64_t> sources = b_.read_integers(inputs[i]);
      const std::vector<double> weights =
          (*this)[i + 1] ? b_.read_reals(inputs[i + 1]) : std::vector<double>();
      axes.push_back({{sources.begin(), sources.end()},
                      {weights.begin(), weights.end()},
                      static_cast<int32_t>(b_.dim(inputs[i], 1))});
    }
    return axes;
  }

  Values inputs;

 private:
  Builder& b_;
  const TenonOperation& operation_;
};

template <size_t N>
Values all(const std::array<Value, N>& values) {
  return {values.begin(), values.end()};
}

bool takes_clamp(TenonOp op) {
  constexpr std::array kClamping{TENON_OP_CONV,   TENON_OP_CONV_TRANSPOSE, TENON_OP_MATMUL,
                                 TENON_OP_POOL,   TENON_OP_UNARY,          TENON_OP_BINARY,
                                 TENON_OP_REDUCE, TENON_OP_SOFTMAX};
  return std::ranges::count(kClamping, op) != 0;
}

// C lets any number stand in an enum's place.
void check_kind(TenonOp op, const Call& call) {
  const auto check = [&](uint32_t last, size_t offset = 0) {
    uint32_t kind = 0;
    std::memcpy(&kind, &call.as<std::byte>() + offset, sizeof kind);
    if (kind > last) throw Error("the operator has no kind " + std::to_string(kind));
  };
  switch (op) {
    case TENON_OP_UNARY: return check(TENON_UNARY_NOT);
    case TENON_OP_BINARY: return check(TENON_BINARY_LESS_EQUAL);
    case TENON_OP_POOL: return check(TENON_POOL_AVERAGE, offsetof(TenonPool, kind));
    case TENON_OP_PAD: return check(TENON_PAD_WRAP);
    case TENON_OP_REDUCE: return check(TENON_REDUCE_PRODUCT);
    case TENON_OP_SCATTER_ND: return check(TENON_REDUCE_PRODUCT, offsetof(TenonScatter, kind));
    default: return;
  }
}

Values lower(Builder& b, TenonOp op, const Call& in) {
  switch (op) {
    case TENON_OP_CONV:
      return {b.conv(in[0], in[1], in[2], in.window(in.as<TenonConv>().window),
                     in.as<TenonConv>().groups, in.result())};
    case TENON_OP_CONV_TRANSPOSE:
      return {b.conv_transpose(in[0], in[1], in[2], in.window(in.as<TenonConv>().window),
                               in.as<TenonConv>().groups, in.result())};
    case TENON_OP_MATMUL:
      return {b.matmul(in[0], in[1], in[2], in.as<TenonMatmul>().b_transposed != 0, in.result())};
    case TENON_OP_POOL:
      return {b.pool(in.as<TenonPool>().kind, in[0], in.window(in.as<TenonPool>().window),
                     in.result())};
    case TENON_OP_ARG_MAX_POOL: return all(b.arg_max_pool(in[0], in.window(in.as<TenonWindow>())));
    case TENON_OP_UNPOOL: return {b.unpool(in[0], in[1], in.window(in.as<TenonWindow>()))};
    case TENON_OP_RESIZE: return {b.resize(in[0], in.resamplings())};
    case TENON_OP_UNARY: return {b.unary(in.as<TenonUnary>(), in[0], in.result())};
    case TENON_OP_BINARY: return {b.binary(in.as<TenonBinary>().kind, in[0], in[1], in.result())};
    case TENON_OP_SELECT: return {b.select(in[0], in[1], in[2])};
    case TENON_OP_CONVERT: return {b.convert(in[0], in.declared().encoding)};
    case TENON_OP_REDUCE:
      return {b.reduce(in.as<TenonReduce>().kind, in[0], Call::axes(in.as<TenonReduce>().axes),
                       true, in.result())};
    case TENON_OP_ARG_REDUCE: {
      const auto& [kind, axis, last] = in.as<TenonArgReduce>();
      return {b.arg_reduce(kind, in[0], axis, true, last != 0)};
    }
    case TENON_OP_SOFTMAX: return {b.softmax(in[0], -1, in.as<TenonSoftmax>(), in.result())};
    case TENON_OP_NORMALIZE: return {b.normalize(in[0], in[1], in[2], in.as<TenonNormalize>())};
    case TENON_OP_RESHAPE: return {b.reshape(in[0], in.declared().shape)};
    case TENON_OP_TRANSPOSE:
      return {b.transpose(in[0], in.per_axis(in.as<TenonTranspose>().order))};
    case TENON_OP_SLICE:
      return {b.slice(in[0], in.per_axis(in.as<TenonSlice>().begin), in.declared().shape,
                      in.per_axis(in.as<TenonSlice>().step))};
    case TENON_OP_CONCAT: return {b.concat(in.inputs, in.as<TenonAxis>().axis)};
    case TENON_OP_PAD: {
      const auto& [mode, begin, end] = in.as<TenonPad>();
      return {b.pad(in[0], in.per_axis(begin), in.per_axis(end), mode, in[1])};
    }
    case TENON_OP_BROADCAST: return {b.broadcast(in[0], in.declared().shape)};
    case TENON_OP_GATHER:
      return {b.gather(in[0], in[1], in.as<TenonGather>().axis, in.as<TenonGather>().batch_rank)};
    case TENON_OP_GATHER_ND: return {b.gather_nd(in[0], in[1])};
    case TENON_OP_SCATTER_ND: {
      const auto& [combines, kind] = in.as<TenonScatter>();
      return {
          b.scatter_nd(in[0], in[1], in[2], combines != 0 ? std::optional(kind) : std::nullopt)};
    }
    case TENON_OP_CUMULATE: return {b.cumulate(in[0], in.as<TenonCumulate>())};
    case TENON_OP_TOP_K:
      return all(b.top_k(in[0], in.as<TenonTopK>().k, -1, in.as<TenonTopK>().smallest != 0));
    case TENON_OP_NON_MAX_SUPPRESSION:
      return all(b.non_max_suppression(in[0], in[1], in.as<TenonSuppression>()));
    case TENON_OP_LSTM: return all(b.lstm(in[0], in[1], in[2], in[3], in.as<TenonRecurrent>()));
    case TENON_OP_GRU: return all(b.gru(in[0], in[1], in[2], in[3], in.as<TenonRecurrent>()));
    case TENON_OP_FOURIER: return {b.fourier(in[0], in.as<TenonFourier>().inverse != 0)};
    case TENON_OP_CUSTOM: {
      const auto& custom = in.as<TenonCustom>();
      const std::span options =
          given(static_cast<const char*>(custom.options), static_cast<int64_t>(custom.options_size),
                "the block of options");
      return b.custom(given(custom.name, "the operator's name"), in.inputs,
                      {options.data(), options.size()});
    }
  }
  throw Error("there is no operator " + std::to_string(op));
}

}  // namespace

Values add_operation(Builder& builder, const TenonOperation& operation) {
  const Call call(builder, operation);
  check_kind(operation.op, call);
  builder.name_nodes(operation.name != nullptr ? operation.name : "");
  Values outputs = lower(builder, operation.op, call);
  if (operation.clamp != nullptr && !takes_clamp(operation.op))
    outputs[0] = builder.clamp(outputs[0], call.result().clamp);
  return outputs;
}

}  // namespace tenon::c_api
