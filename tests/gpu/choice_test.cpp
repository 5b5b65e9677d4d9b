// Preferences among devices that this machine need not have.
#include <gmock/gmock.h>

#include <tenon/plugin.hpp>

#include "plugins/gpu_common/device_choice.hpp"

namespace tenon::gpu {
namespace {

TEST(Choice, PrefersTheBestUsableGpuThatMatches) {
  const std::vector<DeviceListing> devices{{"llvmpipe", DeviceKind::kSoftware},
                                           {"Old card", DeviceKind::kDiscrete, "too old"},
                                           {"Intel Graphics", DeviceKind::kIntegrated},
                                           {"GeForce RTX 4090", DeviceKind::kDiscrete},
                                           {"GeForce RTX 3060", DeviceKind::kDiscrete}};
  EXPECT_EQ(choose_device(devices, ""), 3);
  EXPECT_EQ(choose_device(std::span(devices).first(3), ""), 2);
  EXPECT_EQ(choose_device(devices, "0"), 0);
  EXPECT_EQ(choose_device(devices, "geforce"), 3);
  EXPECT_EQ(choose_device(devices, "3060"), 4);
  EXPECT_THAT([&] { choose_device(devices, "1"); },
              testing::ThrowsMessage<plugin::Refusal>(
                  testing::HasSubstr("1: Old card (discrete GPU, unusable: too old)")));
}

}  // namespace
}  // namespace tenon::gpu
