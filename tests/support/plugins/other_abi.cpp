// A plugin built for an ABI version that this host does not have.
#include <tenon/plugin.h>

const TenonPlugin* tenon_plugin(uint32_t /*host_abi_version*/) { return nullptr; }
