#include "core/c_api/boundary.hpp"

#include "core/runtime/as_error.hpp"

namespace tenon::c_api {
namespace {

thread_local std::string last_error;

Encoding encoding_of(Type type, const TenonQuantization& q) {
  if (q.count == 0) return type;
  const std::span scales = given(q.scales, q.count, "a quantisation's list of scales");
  const std::span zero_points =
      given(q.zero_points, q.count, "a quantisation's list of zero points");
  return {type,
          {{scales.begin(), scales.end()},
           {zero_points.begin(), zero_points.end()},
           q.axis,
           q.block_size}};
}

}  // namespace

void note_failure() noexcept {
  try {
    try {
      throw;
    } catch (const std::exception& error) {
      last_error = cause_of(error);
    }
  } catch (...) {
    last_error = "out of memory";  // short enough to need none
  }
}

Type checked(TenonType type) {
  if (static_cast<uint32_t>(type) > TENON_BOOL)
    throw Error("there is no type " + std::to_string(type));
  return type;
}

TensorView from_c(const TenonView& view) {
  return {checked(view.type), given(view.dims, view.rank, "a shape"), view.data,
          static_cast<const Device*>(view.device)};
}

TenonView to_c(const TensorView& view) {
  return {view.type, count_of(view.shape), view.shape.data(), const_cast<void*>(view.data),
          view.device};
}

TenonInfo to_c(const char* name, const Encoding& encoding, const Shape& shape) {
  TenonInfo info{name, encoding.type, count_of(shape), shape.data(), {sizeof(TenonQuantization)}};
  if (const Quantization* q = encoding.quantization.get()) {
    info.quantization = {sizeof(TenonQuantization), q->axis,          q->block_size,
                         std::ssize(q->scales),     q->scales.data(), q->zero_points.data()};
  }
  return info;
}

TenonInfo to_c(const TensorInfo& info) {
  TenonInfo converted = to_c(info.name.c_str(), info.encoding, info.shape);
  if (!info.has_rank) converted.rank = -1;
  return converted;
}

TensorInfo from_c(const TenonInfo& info) {
  const bool has_rank = info.rank != -1;
  const std::span dims = given(info.dims, has_rank ? info.rank : 0, "a shape");
  return {info.name != nullptr ? info.name : "",
          encoding_of(checked(info.type), info.quantization),
          {dims.begin(), dims.end()},
          {},
          has_rank};
}

}  // namespace tenon::c_api

const char* tenon_last_error() { return tenon::c_api::last_error.c_str(); }
