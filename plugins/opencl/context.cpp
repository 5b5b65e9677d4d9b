#include "plugins/opencl/context.hpp"

#include <algorithm>
#include <array>
#include <fmt/core.h>
#include <mutex>

#include "plugins/gpu_common/device_choice.hpp"

namespace tenon::opencl {
namespace {

template <class T>
T info(cl_device_id device, cl_device_info name) {
  T value{};
  // NOLINTNEXTLINE(bugprone-sizeof-expression): a handle is a pointer
  check(api().clGetDeviceInfo(device, name, sizeof value, &value, nullptr), "query a device");
  return value;
}

std::string text(cl_device_id device, cl_device_info name) {
  size_t size = 0;
  check(api().clGetDeviceInfo(device, name, 0, nullptr, &size), "query a device");
  std::vector<char> letters(size + 1);
  check(api().clGetDeviceInfo(device, name, size, letters.data(), nullptr), "query a device");
  return letters.data();
}

// A platform that fails to list its devices has none.
std::vector<cl_device_id> all_devices() {
  // Some drivers set themselves up in the first of these calls, with no lock of their own.
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  cl_uint count = 0;
  if (api().clGetPlatformIDs(0, nullptr, &count) != CL_SUCCESS || count == 0) return {};
  std::vector<cl_platform_id> platforms(count);
  check(api().clGetPlatformIDs(count, platforms.data(), nullptr), "list its platforms");
  std::vector<cl_device_id> devices;
  for (cl_platform_id platform : platforms) {
    constexpr cl_device_type kAll = CL_DEVICE_TYPE_ALL;
    if (api().clGetDeviceIDs(platform, kAll, 0, nullptr, &count) != CL_SUCCESS) continue;
    devices.resize(devices.size() + count);
    check(api().clGetDeviceIDs(platform, kAll, count, &*(devices.end() - count), nullptr),
          "list its devices");
  }
  return devices;
}

gpu::DeviceKind kind_of(cl_device_id device) {
  if ((info<cl_device_type>(device, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_CPU) != 0) {
    return gpu::DeviceKind::kSoftware;
  }
  return info<cl_bool>(device, CL_DEVICE_HOST_UNIFIED_MEMORY) != 0 ? gpu::DeviceKind::kIntegrated
                                                                   : gpu::DeviceKind::kDiscrete;
}

const char* flaw_of(cl_device_id device) {
  const std::string version = text(device, CL_DEVICE_VERSION);
  if (version.starts_with("OpenCL 1.0") || version.starts_with("OpenCL 1.1")) {
    return "older than OpenCL 1.2";
  }
  if (info<cl_bool>(device, CL_DEVICE_AVAILABLE) == 0) return "not available";
  if (info<cl_bool>(device, CL_DEVICE_COMPILER_AVAILABLE) == 0) return "no compiler";
  if (info<size_t>(device, CL_DEVICE_MAX_WORK_GROUP_SIZE) < 128 ||
      info<cl_ulong>(device, CL_DEVICE_LOCAL_MEM_SIZE) < 16 << 10) {
    return "work groups are too small";
  }
  return "";
}

bool has_matrix_instruction(cl_device_id device) {
  constexpr cl_device_info kComputeCapability = 0x4000;  // its major number, in the extension
  return text(device, CL_DEVICE_EXTENSIONS).find("cl_nv_device_attribute_query") !=
             std::string::npos &&
         info<cl_uint>(device, kComputeCapability) >= 8;
}

gpu::DeviceTraits traits_of(cl_device_id device, const gpu::DeviceListing& listing) {
  const auto largest_buffer = info<cl_ulong>(device, CL_DEVICE_MAX_MEM_ALLOC_SIZE);
  return {
      .name = listing.name,
      .identity = fmt::format("{}; {}; {}", text(device, CL_DEVICE_VERSION), listing.name,
                              text(device, CL_DRIVER_VERSION)),
      .software = listing.kind == gpu::DeviceKind::kSoftware,
      .compute_units = static_cast<int>(info<cl_uint>(device, CL_DEVICE_MAX_COMPUTE_UNITS)),
      .max_threads = static_cast<int>(info<size_t>(device, CL_DEVICE_MAX_WORK_GROUP_SIZE)),
      .shared_bytes = info<cl_ulong>(device, CL_DEVICE_LOCAL_MEM_SIZE),
      .max_range_bytes = largest_buffer,
      .max_buffer_bytes = largest_buffer,
      .stores_halves = true,
      .cooperative_matrices = has_matrix_instruction(device),
  };
}

}  // namespace

Context::Context(std::string_view choice) {
  gpu::require_unforked();
  const std::vector<cl_device_id> devices = all_devices();
  std::vector<gpu::DeviceListing> listings(devices.size());
  std::ranges::transform(devices, listings.begin(), [](cl_device_id one) {
    return gpu::DeviceListing{text(one, CL_DEVICE_NAME), kind_of(one), flaw_of(one)};
  });
  const size_t chosen = gpu::choose_device(listings, choice);
  device = devices[chosen];
  unified_memory = info<cl_bool>(device, CL_DEVICE_HOST_UNIFIED_MEMORY) != 0;
  traits = traits_of(device, listings[chosen]);
  traits.all_names = gpu::describe_devices(listings);

  auto* platform = info<cl_platform_id>(device, CL_DEVICE_PLATFORM);
  const std::array<cl_context_properties, 3> properties{
      CL_CONTEXT_PLATFORM, reinterpret_cast<cl_context_properties>(platform), 0};
  handle = create("open the device", api().clCreateContext, properties.data(), 1, &device, nullptr,
                  nullptr);
}

Owned<cl_command_queue> Context::make_queue(cl_command_queue_properties properties) const {
  return create("make a queue", api().clCreateCommandQueue, handle.get(), device, properties);
}

}  // namespace tenon::opencl
