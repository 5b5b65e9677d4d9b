#include <tenon/plugin.h>

extern "C" const TenonPlugin* tenon_reference_plugin(uint32_t host_abi_version);

const TenonPlugin* tenon_plugin(uint32_t host_abi_version) {
  return tenon_reference_plugin(host_abi_version);
}
