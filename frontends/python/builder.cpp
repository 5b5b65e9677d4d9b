// tenon.Builder and tenon.Value: the SDK's builder, with numpy's arrays for constants and words for
// enumerations. _native.pyi says what each method takes.
#include <sstream>

#include <tenon/compose.hpp>

#include "frontends/python/bindings.hpp"
#include "frontends/python/scope.hpp"

namespace tenon::python {
namespace {

using nb::literals::operator""_a;
using Any = nb::handle;
using Bounds = std::optional<std::pair<std::optional<float>, std::optional<float>>>;
using Word = const std::string&;

// Each list follows its enumeration.
constexpr auto kUnaryKinds =
    "clamp abs neg sign floor ceil round square sqrt rsqrt reciprocal exp log sigmoid tanh erf "
    "gelu "
    "gelu_tanh silu softplus leaky_relu elu hard_sigmoid hard_swish sin cos tan asin acos atan "
    "sinh "
    "cosh asinh acosh atanh not";
constexpr auto kBinaryKinds =
    "add sub mul div min max squared_difference prelu pow floor_div floor_mod trunc_mod atan2 and "
    "or "
    "xor shift_left shift_right equal not_equal less less_equal";
constexpr auto kReduceKinds = "sum mean max min product";
constexpr auto kPoolKinds = "max average";
constexpr auto kPadModes = "constant edge reflect symmetric wrap";
constexpr auto kPaddings = "explicit same same_lower";

int position_of(Word word, const char* choices) {
  std::istringstream words(choices);
  std::string choice;
  for (int i = 0; words >> choice; ++i) {
    if (choice == word) return i;
  }
  throw Error("'" + word + "' is not one of: " + choices);
}

template <class Enum>
Enum choose(Word word, const char* choices) {
  return static_cast<Enum>(position_of(word, choices));
}

TenonReduceKind reduce_kind(Word kind) { return choose<TenonReduceKind>(kind, kReduceKinds); }

Result result_of(Any encoding, const Bounds& bounds = {}) {
  Result result;
  if (!encoding.is_none()) result.encoding = to_encoding(encoding);
  if (bounds) {
    result.clamp = {bounds->first.value_or(result.clamp.min),
                    bounds->second.value_or(result.clamp.max)};
  }
  return result;
}

// `padding` is a word, or a (before, after) pair for each axis.
Window window_of(Shape size, Shape stride, Shape dilation, Any padding) {
  Window window{std::move(size), std::move(stride), std::move(dilation)};
  std::vector<std::pair<int64_t, int64_t>> pads;
  if (nb::isinstance<nb::str>(padding)) {
    window.padding = choose<Padding>(from_str(padding), kPaddings);
  } else if (!nb::try_cast(padding, pads)) {
    throw Error("padding is \"same\", or a (before, after) pair for each spatial axis");
  }
  for (const auto& [before, after] : pads) {
    window.pad_begin.push_back(before);
    window.pad_end.push_back(after);
  }
  return window;
}

Values operands_of(const Scope& s, const nb::sequence& items) {
  Values values;
  for (const Any item : items)
    values.push_back(s.operand(item, values.empty() ? Value() : values[0]));
  return values;
}

nb::object binary(const Scope& s, Word kind, Any a, Any b, Any encoding = nb::none(),
                  const Bounds& clamp = {}) {
  const auto [x, y] = s.operands(a, b);
  return s.wrap(
      s->binary(choose<TenonBinaryKind>(kind, kBinaryKinds), x, y, result_of(encoding, clamp)));
}

nb::object matmul(const Scope& s, Any a, Any b, Any bias = nb::none(), bool b_transposed = false,
                  Any encoding = nb::none(), const Bounds& clamp = {}) {
  const auto [x, y] = s.operands(a, b);
  return s.wrap(s->matmul(x, y, s.operand(bias, x), b_transposed, result_of(encoding, clamp)));
}

nb::object subscript(const ScopedValue& self, Any key) {
  const Scope& s = self.scope;
  std::vector<compose::Range> ranges;
  for (const Any item :
       nb::isinstance<nb::tuple>(key) ? nb::borrow<nb::tuple>(key) : nb::make_tuple(key)) {
    compose::Range& range = ranges.emplace_back();
    std::optional<int64_t> step;
    if (!nb::isinstance<nb::slice>(item) || !nb::try_cast(item.attr("start"), range.begin) ||
        !nb::try_cast(item.attr("stop"), range.end) || !nb::try_cast(item.attr("step"), step)) {
      throw Error("a value takes only slices of integers in brackets; gather() takes indices");
    }
    range.step = step.value_or(1);
  }
  return s.wrap(compose::strided_slice(*s, self.value, ranges));
}

void bind_value(nb::module_& module) {
  using Self = nb::pointer_and_handle<ScopedValue>;
  nb::class_<ScopedValue> value(module, "Value", "A tensor of the graph that is being built.");
  value
      .def_prop_ro(
          "shape",
          [](const ScopedValue& x) { return nb::tuple(nb::cast(x.scope->shape(x.value))); })
      .def_prop_ro("dtype", [](const ScopedValue& x) { return dtype_of(x.scope->type(x.value)); })
      .def("__getitem__", subscript)
      .def("__bool__",
           [](Self) -> bool { throw Error("a value's elements are not known until a run"); })
      .def("__neg__",
           [](const ScopedValue& x) {
             return x.scope.wrap(x.scope->unary(TENON_UNARY_NEG, x.value));
           })
      .def("__matmul__", [](Self x, Any y) { return matmul(x.p->scope, x.h, y); })
      .def("__rmatmul__", [](Self x, Any y) { return matmul(x.p->scope, y, x.h); });
  // So that `array * value` comes here, and is not tried element by element.
  value.attr("__array_ufunc__") = nb::none();
  const auto define = [&](const char* name, const char* reflected, const char* kind) {
    value.def(name, [kind](Self x, Any y) { return binary(x.p->scope, kind, x.h, y); });
    value.def(reflected, [kind](Self x, Any y) { return binary(x.p->scope, kind, y, x.h); });
  };
  define("__add__", "__radd__", "add");
  define("__sub__", "__rsub__", "sub");
  define("__mul__", "__rmul__", "mul");
  define("__truediv__", "__rtruediv__", "div");
  define("__pow__", "__rpow__", "pow");
  define("__lt__", "__gt__", "less");
  define("__le__", "__ge__", "less_equal");
}

void bind_arithmetic(nb::class_<Scope>& builder) {
  const auto encoding = "encoding"_a = nb::none();
  const auto clamp = "clamp"_a = nb::none();
  const auto bias = "bias"_a = nb::none();
  const auto stride = "stride"_a = nb::tuple();
  const auto dilation = "dilation"_a = nb::tuple();
  const auto padding = "padding"_a = nb::tuple();
  for (const auto& [name, method] :
       {std::pair("conv", &Builder::conv), {"conv_transpose", &Builder::conv_transpose}}) {
    builder.def(
        name,
        [method = method](const Scope& s, Any x, Any weights, Any bias, Shape stride,
                          Shape dilation, Any padding, int64_t groups, Any encoding,
                          const Bounds& clamp) {
          const auto [input, filter] = s.operands(x, weights);
          const Window window = window_of({}, std::move(stride), std::move(dilation), padding);
          return s.wrap(((*s).*method)(input, filter, s.operand(bias, input), window, groups,
                                       result_of(encoding, clamp)));
        },
        "x"_a, "weights"_a, bias, nb::kw_only(), stride, dilation, padding, "groups"_a = 1,
        encoding, clamp);
  }
  builder.def("matmul", matmul, "a"_a, "b"_a, bias, nb::kw_only(), "b_transposed"_a = false,
              encoding, clamp);
  builder.def(
      "pool",
      [](const Scope& s, Word kind, Any x, Shape size, Shape stride, Shape dilation, Any padding,
         Any encoding) {
        const Window window =
            window_of(std::move(size), std::move(stride), std::move(dilation), padding);
        return s.wrap(s->pool(choose<TenonPoolKind>(kind, kPoolKinds), s.operand(x), window,
                              result_of(encoding)));
      },
      "kind"_a, "x"_a, "size"_a, nb::kw_only(), stride, dilation, padding, encoding);
  builder.def(
      "unary",
      [](const Scope& s, Word kind, Any x, std::optional<float> alpha, std::optional<float> beta,
         Any encoding, const Bounds& clamp) {
        TenonUnary op{choose<TenonUnaryKind>(kind, kUnaryKinds)};
        const bool has_beta =
            op.kind == TENON_UNARY_HARD_SIGMOID || op.kind == TENON_UNARY_HARD_SWISH;
        op.alpha = alpha.value_or(has_beta                            ? 1 / 6.0F
                                  : op.kind == TENON_UNARY_ELU        ? 1
                                  : op.kind == TENON_UNARY_LEAKY_RELU ? 0.01F
                                                                      : 0);
        op.beta = beta.value_or(has_beta ? 0.5F : 0);
        return s.wrap(s->unary(op, s.operand(x), result_of(encoding, clamp)));
      },
      "kind"_a, "x"_a, nb::kw_only(), "alpha"_a = nb::none(), "beta"_a = nb::none(), encoding,
      clamp);
  builder.def(
      "clamp",
      [](const Scope& s, Any x, std::optional<float> low, std::optional<float> high) {
        return s.wrap(s->clamp(s.operand(x), result_of(nb::none(), {{low, high}}).clamp));
      },
      "x"_a, "low"_a = nb::none(), "high"_a = nb::none());
  builder.def("binary", binary, "kind"_a, "a"_a, "b"_a, nb::kw_only(), encoding, clamp);
  builder.def(
      "select",
      [](const Scope& s, Any condition, Any a, Any b) {
        const auto [x, y] = s.operands(a, b);
        return s.wrap(s->select(s.operand(condition), x, y));
      },
      "condition"_a, "a"_a, "b"_a);
  builder.def(
      "convert",
      [](const Scope& s, Any x, Any to) {
        return s.wrap(s->convert(s.operand(x), to_encoding(to)));
      },
      "x"_a, "encoding"_a);
}

void bind_reductions(nb::class_<Scope>& builder) {
  const auto encoding = "encoding"_a = nb::none();
  const auto axis = "axis"_a = -1;
  builder.def(
      "reduce",
      [](const Scope& s, Word kind, Any x, const Axes& axes, bool keep_axes, Any encoding) {
        return s.wrap(
            s->reduce(reduce_kind(kind), s.operand(x), axes, keep_axes, result_of(encoding)));
      },
      "kind"_a, "x"_a, "axes"_a, nb::kw_only(), "keep_axes"_a = false, encoding);
  builder.def(
      "arg_reduce",
      [](const Scope& s, Word kind, Any x, int64_t axis, bool keep_axis) {
        return s.wrap(s->arg_reduce(reduce_kind(kind), s.operand(x), axis, keep_axis));
      },
      "kind"_a, "x"_a, axis, nb::kw_only(), "keep_axis"_a = false);
  builder.def(
      "softmax",
      [](const Scope& s, Any x, int64_t axis, bool logarithm, Any encoding) {
        return s.wrap(s->softmax(s.operand(x), axis, {1, logarithm ? 1 : 0}, result_of(encoding)));
      },
      "x"_a, axis, nb::kw_only(), "logarithm"_a = false, encoding);
  builder.def(
      "normalize",
      [](const Scope& s, Any x, Any scale, Any bias, float epsilon, bool centred) {
        return s.wrap(s->normalize(s.operand(x), s.operand(scale), s.operand(bias),
                                   {epsilon, centred ? 1 : 0}));
      },
      "x"_a, "scale"_a = nb::none(), "bias"_a = nb::none(), nb::kw_only(), "epsilon"_a = 1e-5,
      "centred"_a = true);
  builder.def(
      "cumulate",
      [](const Scope& s, Word kind, Any x, int32_t axis) {
        return s.wrap(s->cumulate(s.operand(x), {reduce_kind(kind), axis}));
      },
      "kind"_a, "x"_a, axis);
  builder.def(
      "top_k",
      [](const Scope& s, Any x, int64_t k, int64_t axis, bool smallest) {
        return s.wrap(s->top_k(s.operand(x), k, axis, smallest));
      },
      "x"_a, "k"_a, axis, nb::kw_only(), "smallest"_a = false);
}

void bind_movement(nb::class_<Scope>& builder) {
  builder.def(
      "reshape",
      [](const Scope& s, Any x, const Shape& shape) {
        return s.wrap(s->reshape(s.operand(x), shape));
      },
      "x"_a, "shape"_a);
  builder.def(
      "transpose",
      [](const Scope& s, Any x, const Axes& order) {
        return s.wrap(s->transpose(s.operand(x), order));
      },
      "x"_a, "order"_a);
  builder.def(
      "broadcast",
      [](const Scope& s, Any x, const Shape& shape) {
        return s.wrap(s->broadcast(s.operand(x), shape));
      },
      "x"_a, "shape"_a);
  builder.def(
      "concat",
      [](const Scope& s, const nb::sequence& parts, int64_t axis) {
        return s.wrap(s->concat(operands_of(s, parts), axis));
      },
      "parts"_a, "axis"_a);
  builder.def(
      "pad",
      [](const Scope& s, Any x, const Shape& before, const Shape& after, Word mode, Any value) {
        const Value input = s.operand(x);
        return s.wrap(s->pad(input, before, after, choose<TenonPadMode>(mode, kPadModes),
                             s.operand(value, input)));
      },
      "x"_a, "before"_a, "after"_a, nb::kw_only(), "mode"_a = "constant", "value"_a = nb::none());
  builder.def(
      "gather",
      [](const Scope& s, Any x, Any indices, int64_t axis) {
        return s.wrap(s->gather(s.operand(x), s.indices(indices), axis));
      },
      "x"_a, "indices"_a, "axis"_a = 0);
  builder.def(
      "gather_nd",
      [](const Scope& s, Any x, Any indices) {
        return s.wrap(s->gather_nd(s.operand(x), s.indices(indices)));
      },
      "x"_a, "indices"_a);
  builder.def(
      "scatter_nd",
      [](const Scope& s, Any x, Any indices, Any updates) {
        const auto [target, changes] = s.operands(x, updates);
        return s.wrap(s->scatter_nd(target, s.indices(indices), changes));
      },
      "x"_a, "indices"_a, "updates"_a);
}

}  // namespace

void bind_builder(nb::module_& module) {
  bind_value(module);
  nb::class_<Scope> builder(module, "Builder",
                            "Adds nodes to the graph, for one set of input shapes.");
  builder.def(
      "constant",
      [](const Scope& s, Any elements, const Encoding* encoding) {
        if (encoding == nullptr) return s.wrap(s.operand(elements));
        const Value codes = s.operand_of_type(elements, encoding->type);
        if (s->type(codes) != encoding->type)
          throw Error("a constant must have its encoding's type");
        return s.wrap(s->reinterpret(codes, *encoding));
      },
      "elements"_a, "encoding"_a = nb::none());
  builder.def(
      "custom",
      [](const Scope& s, std::string_view name, const nb::sequence& inputs,
         const nb::bytes& options) {
        return s.wrap(s->custom(name, operands_of(s, inputs), {options.c_str(), options.size()}));
      },
      "name"_a, "inputs"_a, "options"_a = nb::bytes(""));
  builder.def(
      "name_nodes", [](const Scope& s, std::string_view name) { s->name_nodes(name); }, "name"_a);
  bind_arithmetic(builder);
  bind_reductions(builder);
  bind_movement(builder);
}

}  // namespace tenon::python
