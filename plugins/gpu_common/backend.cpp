#include "plugins/gpu_common/backend.hpp"

#include "plugins/gpu_common/operators.hpp"
#include "plugins/gpu_common/products/matrix_probe.hpp"

namespace tenon::gpu {
namespace {

// What a device achieves at batch 1.
struct Rates {
  double unit_multiply_accumulates;  // in a second, on each compute unit
  double unit_bytes;
  double dispatch_seconds;
  double partition_seconds;
  double edge_byte_seconds;
};
constexpr Rates kHardwareRates{6e10, 1.5e10, 4e-6, 2e-5, 6e-11};
constexpr Rates kSoftwareRates{1e9, 1e9, 5e-5, 1e-4, 2e-10};

const Rates& rates_of(const DeviceTraits& traits) {
  return traits.software ? kSoftwareRates : kHardwareRates;
}

Context open_context(const TenonHost& host, const Options& options, OpenDevice open) {
  return {host, options, open(host, options.device)};
}

}  // namespace

Backend::Backend(const TenonHost& host, std::span<const TenonOption> options, OpenDevice open)
    : context_(open_context(host, Options::parse(options), open)) {
  if (!context_.options.halves) return;
  require(context_.traits().stores_halves, "the device cannot store fp16");
  context_.matrix_order = probe_matrices(context_);
}

void Backend::check(const Node& node) { check_node(node); }

double Backend::estimate(const Node& node) const {
  const Rates& rates = rates_of(context_.traits());
  const double units = context_.traits().compute_units;
  return rates.dispatch_seconds +
         node.seconds_at(units * rates.unit_multiply_accumulates, units * rates.unit_bytes);
}

plugin::Properties Backend::properties() const {
  constexpr double kHalfTolerance = 4e-3;
  const DeviceTraits& traits = context_.traits();
  return {.partition_seconds = rates_of(traits).partition_seconds,
          .byte_seconds = rates_of(traits).edge_byte_seconds,
          .float_tolerance = context_.options.halves ? kHalfTolerance : 0,
          .code_tolerance = 1,  // for softmax, whose formula is in float64
          .device = traits.name,
          .devices = traits.all_names};
}

std::unique_ptr<Program> Backend::create(const plugin::Graph& graph) const {
  Pipeline pipeline = Lowering::lower(graph, context_);
  std::vector<size_t> choices = tuner_.choose(pipeline);
  return std::make_unique<Program>(context_, std::move(pipeline), std::move(choices));
}

}  // namespace tenon::gpu
