#include "tests/cpu/sketch.hpp"

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <gtest/gtest.h>
#include <map>
#include <tuple>

namespace tenon::test {
namespace {

struct Target {
  std::string backend;
  std::string isa;
};

std::vector<Target> find_targets() {
  const bool avx512 = __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl");
  const std::vector<std::pair<std::string, bool>> present{
      {"sse4", true},
      {"avx2", __builtin_cpu_supports("avx2")},
      {"avxvnni", __builtin_cpu_supports("avxvnni")},
      {"avx512", avx512},
      {"avx512vnni", avx512 && __builtin_cpu_supports("avx512vnni")}};
  std::vector<Target> targets;
  for (const auto& [isa, is_present] : present) {
    if (!is_present)
      std::printf("This processor lacks %s: testing its plain-array twin.\n", isa.c_str());
    targets.push_back({is_present ? "cpu_x86" : "cpu_twins", isa});
  }
  return targets;
}

const Runtime& runtime_for(const Target& target, int threads, int strip_rows, int winograd) {
  static std::map<std::tuple<std::string, int, int, int>, Runtime> runtimes;
  const Config config{{target.backend},
                      threads,
                      {TWINS_PLUGIN},
                      {{target.backend,
                        {{"max_isa", target.isa},
                         {"strip_rows", std::to_string(strip_rows)},
                         {"winograd", std::to_string(winograd)}}}}};
  return runtimes.try_emplace({target.isa, threads, strip_rows, winograd}, config).first->second;
}

std::vector<double> reals_of(const Tensor& tensor) {
  if (tensor.type() == TENON_FLOAT32)
    return {tensor.values<float>().begin(), tensor.values<float>().end()};
  const auto* halves = static_cast<const _Float16*>(tensor.data());
  return {halves, halves + element_count(tensor.shape())};
}

testing::AssertionResult same_bytes(const Tensor& got, const Tensor& expected) {
  const auto* a = static_cast<const uint8_t*>(got.data());
  const auto* b = static_cast<const uint8_t*>(expected.data());
  const auto [at, wanted] = std::mismatch(a, a + got.bytes(), b);
  if (at == a + got.bytes()) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "byte " << at - a << " of " << to_string(got.shape())
                                     << " is " << int{*at} << ", not " << int{*wanted};
}

testing::AssertionResult is_close(const Tensor& got, const Tensor& expected, double tolerance) {
  if (!is_float(expected.type())) return same_bytes(got, expected);
  const std::vector<double> a = reals_of(got);
  const std::vector<double> b = reals_of(expected);
  double largest = 0.1;
  for (const double value : b)
    largest = std::isfinite(value) ? std::max(largest, std::abs(value)) : largest;
  const double bound = largest * (expected.type() == TENON_FLOAT16 ? 4e-3 : tolerance);
  for (size_t i = 0; i < a.size(); ++i) {
    if (a[i] == b[i] || (std::isnan(a[i]) && std::isnan(b[i])) || std::abs(a[i] - b[i]) <= bound)
      continue;
    return testing::AssertionFailure() << "element " << i << " of " << to_string(got.shape())
                                       << " is " << a[i] << ", not " << b[i];
  }
  return testing::AssertionSuccess();
}

struct Drawn {
  Model model;
  std::vector<Tensor> inputs;
};

Drawn draw(const Drawing& drawing, uint64_t seed, Type type) {
  std::vector<TensorInfo> declared;
  std::vector<Tensor> data;
  std::vector<std::string> names;
  Model::build({}, {"probe"}, [&](Builder& builder, const Values&) {
    Sketch sketch(seed, builder, type, nullptr);
    names.resize(drawing(sketch).size());
    declared = sketch.declared;
    data = sketch.data;
    return Values{builder.scalar(0)};
  });
  for (size_t i = 0; i < names.size(); ++i) names[i] = "y" + std::to_string(i);
  return {Model::build(declared, names,
                       [=](Builder& builder, const Values& inputs) {
                         Sketch sketch(seed, builder, type, &inputs);
                         return drawing(sketch);
                       }),
          data};
}

std::string describe(const Session& session, const Drawn& drawn) {
  std::vector<Shape> shapes;
  std::string text = "inputs";
  for (const Tensor& input : drawn.inputs)
    text += " " + to_string(shapes.emplace_back(input.shape()));
  for (const PlannedNode& node : session.prepare(shapes).nodes)
    text += "; " + node.op + to_string(node.output_shapes.front());
  return text;
}

void try_graph(const Drawn& drawn, const Trials& trials) {
  static const Runtime reference({{"reference"}, 1});
  static const std::vector<Target> targets = find_targets();
  const std::vector<TensorView> inputs(drawn.inputs.begin(), drawn.inputs.end());
  const Session oracle(reference, drawn.model);
  SCOPED_TRACE(describe(oracle, drawn));
  const std::vector<Tensor> expected = oracle.run(inputs);
  const auto run = [&](const Runtime& runtime) {
    std::vector<Tensor> outputs;
    outputs.reserve(expected.size());
    for (const Tensor& tensor : expected)
      outputs.push_back(guarded_tensor(tensor.type(), tensor.shape()));
    Session(runtime, drawn.model).run(inputs, outputs);
    return outputs;
  };
  for (const Target& target : targets) {
    const std::vector<Tensor> first = run(runtime_for(target, 1, 0, trials.winograd));
    for (size_t i = 0; i < expected.size(); ++i) {
      ASSERT_TRUE(is_close(first[i], expected[i], trials.tolerance))
          << target.isa << ", output " << i;
    }
    for (const int strip_rows : trials.strip_rows) {
      const int threads = 3 - (strip_rows - 1) % 3;
      const std::vector<Tensor> again =
          run(runtime_for(target, threads, strip_rows, trials.winograd));
      for (size_t i = 0; i < expected.size(); ++i) {
        ASSERT_TRUE(same_bytes(again[i], first[i]))
            << target.isa << ", " << threads << " threads, strips of " << strip_rows << ", output "
            << i;
      }
    }
  }
}

}  // namespace

Encoding Sketch::encoding(float range) {
  if (!is_quantized()) return type;
  const int32_t low = lowest_code(type);
  const int32_t high = highest_code(type);
  // Powers of two make exact ties.
  const float steps = static_cast<float>(high - low + 1) / (chance(0.3F) ? 2 : real(1, 3));
  const int64_t zero = type == TENON_INT16 ? 0 : chance(0.2F) ? low : integer(low, high);
  return {type, range / steps, static_cast<int32_t>(zero)};
}

Shape Sketch::shape(int rank, int64_t largest) {
  Shape dims(rank);
  for (int64_t& dim : dims) dim = integer(1, largest);
  if (rank > 2) dims.front() = pick({1, 1, 2});
  if (rank > 0) dims.back() = channels();
  return dims;
}

Result Sketch::result(float range) {
  return {encoding(range), pick<Clamp>({{}, {}, {.min = 0}, {0, 1.5F}, {-0.5F, 0.75F}})};
}

Tensor Sketch::elements(const Shape& shape, Type element_type) {
  Random own(integer(0, INT32_MAX));
  if (element_type != TENON_FLOAT16) {
    const Tensor values = own.tensor(element_type, shape);
    // Extremes everywhere are what saturates a careless kernel.
    if (bit_width(element_type) == 8 && element_type != TENON_BOOL && own.chance(0.15F)) {
      const uint8_t flip = element_type == TENON_INT8 ? 0x80 : 0;
      for (uint8_t& byte : std::span(static_cast<uint8_t*>(values.data()), values.bytes()))
        byte = (byte < 200 ? 0xFF : 0) ^ flip;
    }
    return values;
  }
  Tensor halves = guarded_tensor(element_type, shape);
  std::generate_n(static_cast<_Float16*>(halves.data()), element_count(shape),
                  [&] { return static_cast<_Float16>(own.real()); });
  return halves;
}

Value Sketch::as_constant(const Tensor& elements, const Encoding& encoding) {
  return builder.reinterpret(builder.constant(elements), encoding);
}

Value Sketch::input(const Shape& shape, const Encoding& encoding) {
  return input(elements(shape, encoding.type), encoding);
}

Value Sketch::input(const Tensor& elements, const Encoding& encoding) {
  data.push_back(elements);
  declared.push_back({"x" + std::to_string(declared.size()), encoding, elements.shape()});
  return inputs_ != nullptr ? (*inputs_)[data.size() - 1] : as_constant(elements, encoding);
}

Value Sketch::constant(const Shape& shape, const Encoding& encoding) {
  return as_constant(elements(shape, encoding.type), encoding);
}

void expect_matches_reference(const Drawing& drawing, const Trials& trials) {
  const char* factor = std::getenv("TENON_TEST_EFFORT");
  const int count = trials.count * (factor != nullptr ? std::stoi(factor) : 1);
  for (int seed = 0; seed < count && !testing::Test::HasFailure(); ++seed) {
    const Type type = trials.types[seed % trials.types.size()];
    SCOPED_TRACE("seed " + std::to_string(seed) + ", " + std::string(type_name(type)));
    try {
      try_graph(draw(drawing, seed, type), trials);
    } catch (const Error& error) {
      FAIL() << error.what();
    }
  }
}

}  // namespace tenon::test
