#include "plugins/gpu_common/loader.hpp"

#include <dlfcn.h>
#include <string>

#include <tenon/plugin.hpp>

namespace tenon::gpu {

Loader::Loader(const char* file) : library_(dlopen(file, RTLD_NOW | RTLD_LOCAL)) {
  if (library_ == nullptr) throw plugin::Refusal(std::string("there is no loader: ") + dlerror());
}

void* Loader::address_of(const char* name) const {
  void* address = dlsym(library_, name);
  if (address == nullptr) throw plugin::Refusal(std::string("the loader is too old: ") + dlerror());
  return address;
}

}  // namespace tenon::gpu
