// The archive looks in no folder: the CPU plugin and the reference are part of it.
#include "core/runtime/bundle.hpp"

extern "C" const TenonPlugin* tenon_cpu_plugin(uint32_t host_abi_version);
extern "C" const TenonPlugin* tenon_reference_plugin(uint32_t host_abi_version);

namespace tenon {

const std::filesystem::path& library_folder() {
  static const std::filesystem::path kNone;
  return kNone;
}

std::vector<TenonPluginEntry> linked_plugins() {
  return {tenon_cpu_plugin, tenon_reference_plugin};
}

}  // namespace tenon
