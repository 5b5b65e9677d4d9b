#include "plugins/vulkan/adapter.hpp"

#include <algorithm>
#include <array>
#include <fmt/core.h>
#include <thread>

#include "plugins/gpu_common/device_choice.hpp"

namespace tenon::vulkan {
namespace {

constexpr std::array kMatrixExtensions{VK_NV_COOPERATIVE_MATRIX_EXTENSION_NAME,
                                       VK_KHR_SHADER_FLOAT16_INT8_EXTENSION_NAME,
                                       VK_KHR_VULKAN_MEMORY_MODEL_EXTENSION_NAME};

// The optional features that kernels use, as one chain.
struct Features {
  explicit Features(bool with_matrices) { storage.pNext = with_matrices ? &matrices : nullptr; }
  Features(const Features&) = delete;

  VkPhysicalDeviceVulkanMemoryModelFeatures model{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_MEMORY_MODEL_FEATURES};
  VkPhysicalDeviceShaderFloat16Int8Features arithmetic{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_FLOAT16_INT8_FEATURES, &model};
  VkPhysicalDeviceCooperativeMatrixFeaturesNV matrices{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COOPERATIVE_MATRIX_FEATURES_NV, &arithmetic};
  VkPhysicalDevice16BitStorageFeatures storage{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_16BIT_STORAGE_FEATURES};
  VkPhysicalDeviceFeatures2 all{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2, &storage};
};

template <class Properties>
Properties further_properties(VkPhysicalDevice device, VkStructureType type) {
  Properties further{type};
  VkPhysicalDeviceProperties2 all{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, &further};
  api().vkGetPhysicalDeviceProperties2(device, &all);
  return further;
}

bool has_extension(VkPhysicalDevice device, std::string_view name) {
  const auto extensions = enumerate<VkExtensionProperties>([&](uint32_t* count, auto* items) {
    api().vkEnumerateDeviceExtensionProperties(device, nullptr, count, items);
  });
  return std::ranges::any_of(extensions,
                             [&](const auto& one) { return one.extensionName == name; });
}

bool has_matrix_extensions(VkInstance instance, VkPhysicalDevice device) {
  const auto has = [&](const char* name) { return has_extension(device, name); };
  if (!std::ranges::all_of(kMatrixExtensions, has)) return false;
  const auto subgroup = further_properties<VkPhysicalDeviceSubgroupProperties>(
      device, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_PROPERTIES);
  const auto list = reinterpret_cast<PFN_vkGetPhysicalDeviceCooperativeMatrixPropertiesNV>(
      api().vkGetInstanceProcAddr(instance, "vkGetPhysicalDeviceCooperativeMatrixPropertiesNV"));
  if (subgroup.subgroupSize != 32 || list == nullptr) return false;
  const auto shapes = enumerate<VkCooperativeMatrixPropertiesNV>(
      [&](uint32_t* count, auto* items) { list(device, count, items); },
      {VK_STRUCTURE_TYPE_COOPERATIVE_MATRIX_PROPERTIES_NV});
  return std::ranges::any_of(shapes, [](const VkCooperativeMatrixPropertiesNV& shape) {
    return shape.MSize == 16 && shape.NSize == 8 && shape.KSize == 16 &&
           shape.AType == VK_COMPONENT_TYPE_FLOAT16_NV &&
           shape.CType == VK_COMPONENT_TYPE_FLOAT32_NV && shape.scope == VK_SCOPE_SUBGROUP_NV;
  });
}

gpu::DeviceKind kind_of(VkPhysicalDeviceType type) {
  if (type == VK_PHYSICAL_DEVICE_TYPE_CPU) return gpu::DeviceKind::kSoftware;
  return type == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU ? gpu::DeviceKind::kDiscrete
                                                      : gpu::DeviceKind::kIntegrated;
}

// Vulkan has no query for this, though one vendor does.
int compute_units(VkPhysicalDevice device, gpu::DeviceKind kind) {
  if (has_extension(device, VK_NV_SHADER_SM_BUILTINS_EXTENSION_NAME)) {
    return further_properties<VkPhysicalDeviceShaderSMBuiltinsPropertiesNV>(
               device, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_SM_BUILTINS_PROPERTIES_NV)
        .shaderSMCount;
  }
  if (kind == gpu::DeviceKind::kSoftware) return std::max(std::thread::hardware_concurrency(), 1U);
  return kind == gpu::DeviceKind::kDiscrete ? 32 : 8;
}

// Sets the adapter's queue family, and returns whether there is one. Tuning needs its clock.
bool find_queue(Adapter& adapter) {
  const auto families = enumerate<VkQueueFamilyProperties>([&](uint32_t* count, auto* items) {
    api().vkGetPhysicalDeviceQueueFamilyProperties(adapter.handle, count, items);
  });
  const auto found = std::ranges::find_if(families, [](const VkQueueFamilyProperties& family) {
    return (family.queueFlags & VK_QUEUE_COMPUTE_BIT) != 0 && family.timestampValidBits != 0;
  });
  if (found == families.end()) return false;
  adapter.queue_family = found - families.begin();
  adapter.timestamp_bits = found->timestampValidBits;
  return true;
}

gpu::DeviceTraits traits_of(VkInstance instance, const Adapter& adapter) {
  const VkPhysicalDeviceProperties& properties = adapter.properties;
  const VkPhysicalDeviceLimits& limits = properties.limits;
  const gpu::DeviceKind kind = kind_of(properties.deviceType);
  Features features(has_matrix_extensions(instance, adapter.handle));
  api().vkGetPhysicalDeviceFeatures2(adapter.handle, &features.all);
  const bool halves = features.storage.storageBuffer16BitAccess != 0;

  std::string identity =
      fmt::format("Vulkan; {}; {:x}; ", properties.deviceName, properties.driverVersion);
  for (const uint8_t byte : properties.pipelineCacheUUID) identity += fmt::format("{:02x}", byte);
  return {
      .name = properties.deviceName,
      .identity = identity,
      .software = kind == gpu::DeviceKind::kSoftware,
      .compute_units = compute_units(adapter.handle, kind),
      .max_threads = static_cast<int>(
          std::min(limits.maxComputeWorkGroupInvocations, limits.maxComputeWorkGroupSize[0])),
      .shared_bytes = limits.maxComputeSharedMemorySize,
      .max_range_bytes = limits.maxStorageBufferRange,
      .max_buffer_bytes =
          further_properties<VkPhysicalDeviceMaintenance3Properties>(
              adapter.handle, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_3_PROPERTIES)
              .maxMemoryAllocationSize,
      .stores_halves = halves,
      .cooperative_matrices = halves && features.matrices.cooperativeMatrix != 0 &&
                              features.arithmetic.shaderFloat16 != 0 &&
                              features.model.vulkanMemoryModel != 0,
  };
}

}  // namespace

Adapter Adapter::choose(VkInstance instance, std::string_view choice) {
  const auto handles = enumerate<VkPhysicalDevice>([&](uint32_t* count, auto* items) {
    api().vkEnumeratePhysicalDevices(instance, count, items);
  });
  std::vector<Adapter> adapters;
  std::vector<gpu::DeviceListing> listings;
  for (VkPhysicalDevice handle : handles) {
    Adapter& adapter = adapters.emplace_back(Adapter{handle});
    api().vkGetPhysicalDeviceProperties(handle, &adapter.properties);
    const char* flaw = find_queue(adapter) ? "" : "no compute queue with timestamps";
    if (adapter.properties.apiVersion < VK_API_VERSION_1_1) flaw = "older than Vulkan 1.1";
    listings.push_back(
        {adapter.properties.deviceName, kind_of(adapter.properties.deviceType), flaw});
  }
  Adapter chosen = adapters[gpu::choose_device(listings, choice)];
  api().vkGetPhysicalDeviceMemoryProperties(chosen.handle, &chosen.memory);
  chosen.traits = traits_of(instance, chosen);
  chosen.traits.all_names = gpu::describe_devices(listings);
  return chosen;
}

Owned<VkDevice> Adapter::open() const {
  Features features(traits.cooperative_matrices);
  features.storage.storageBuffer16BitAccess = traits.stores_halves;
  features.matrices.cooperativeMatrix = VK_TRUE;
  features.arithmetic.shaderFloat16 = VK_TRUE;
  features.model.vulkanMemoryModel = VK_TRUE;
  const float priority = 1;
  const VkDeviceQueueCreateInfo queue{.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                      .queueFamilyIndex = queue_family,
                                      .queueCount = 1,
                                      .pQueuePriorities = &priority};
  const VkDeviceCreateInfo info{
      .sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
      .pNext = &features.all,
      .queueCreateInfoCount = 1,
      .pQueueCreateInfos = &queue,
      .enabledExtensionCount = traits.cooperative_matrices ? uint32_t{kMatrixExtensions.size()} : 0,
      .ppEnabledExtensionNames = kMatrixExtensions.data()};
  VkDevice device = VK_NULL_HANDLE;
  check(api().vkCreateDevice(handle, &info, nullptr, &device), "open the device");
  return own(device, [](VkDevice opened) { api().vkDestroyDevice(opened, nullptr); });
}

}  // namespace tenon::vulkan
