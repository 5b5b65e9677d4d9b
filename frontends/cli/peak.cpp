#include "frontends/cli/peak.hpp"

#include <algorithm>

namespace tenon::cli {
namespace {

// Sizes double from one that fits any cache, until a product is slow or fills a GPU.
constexpr int64_t kSmallest = 128;
constexpr int64_t kLargest = 2048;
constexpr int64_t kSlowNs = 2'000'000;
constexpr int kRuns = 12;

// No element is zero, so that no backend can skip any.
Tensor square_matrix(Type type, int64_t size) {
  Tensor matrix(type, {size, size});
  if (type == TENON_FLOAT32) std::ranges::fill(matrix.values<float>(), 1.0F);
  if (type == TENON_INT8) std::ranges::fill(matrix.values<int8_t>(), 1);
  return matrix;
}

// The least time that a backend's spans give for the multiplying, without any copies around it.
int64_t product_ns(const Runtime& runtime, Type type, int64_t size) {
  const Encoding encoding = type == TENON_INT8 ? Encoding(type, 1, 0) : Encoding(type);
  const Tensor matrix = square_matrix(type, size);
  const auto multiply = [&](Builder& b, const Values& x) -> Values {
    return {b.matmul(x[0], b.reinterpret(b.constant(matrix), encoding), {}, true)};
  };
  const Session session(runtime, Model::build({{"x", encoding, matrix.shape()}}, {"y"}, multiply));
  int64_t least = INT64_MAX;
  for (int run = 0; run < kRuns; ++run) {
    int64_t total = 0;
    for (const Span& span : session.profile({matrix})) {
      if (span.multiply_accumulates > 0) total += span.end_ns - span.begin_ns;
    }
    least = std::min(least, total);
  }
  return least;
}

// In GMAC/s, or 0 if the backend has no such product or does not count its work.
double measure_peak(Config config, const std::string& backend, Type type) {
  config.backends = {backend};
  config.threads = 1;
  config.operator_backends.clear();
  config.node_backends.clear();
  double peak = 0;
  try {
    const Runtime runtime(config);
    for (int64_t size = kSmallest, ns = 0; size <= kLargest && ns < kSlowNs; size *= 2) {
      ns = product_ns(runtime, type, size);
      if (ns == 0) break;
      peak = std::max(peak, static_cast<double>(size * size * size) / static_cast<double>(ns));
    }
  } catch (const Error&) {
    return peak;
  }
  return peak;
}

// By node name.
std::map<std::string, Type, std::less<>> product_types(const Plan& plan) {
  std::map<std::string, Type, std::less<>> types;
  for (const PlannedNode& node : plan.nodes) {
    if (node.op != "conv" && node.op != "conv_transpose" && node.op != "matmul") continue;
    const Type type = node.inputs[0].encoding.type;
    if (type == TENON_FLOAT32) types.emplace(node.name, type);
    if (bit_width(type) == 8) types.emplace(node.name, TENON_INT8);
  }
  return types;
}

}  // namespace

void add_peaks(std::vector<ProfileRow>& rows, const Plan& plan, const Config& config) {
  const auto types = product_types(plan);
  std::map<std::pair<std::string, Type>, double> peaks;
  for (ProfileRow& row : rows) {
    // A span's name ends with its node's.
    std::string_view name = row.name;
    while (!types.contains(name) && name.find(' ') != std::string_view::npos) {
      name.remove_prefix(name.find(' ') + 1);
    }
    const auto found = types.find(name);
    if (found == types.end() || row.multiply_accumulates == 0) continue;
    const auto [peak, is_new] = peaks.try_emplace({row.backend, found->second});
    if (is_new) peak->second = measure_peak(config, row.backend, found->second);
    row.peak_gmacs_per_second = peak->second;
  }
}

}  // namespace tenon::cli
