#include "plugins/gpu_common/loader.hpp"

#include <dlfcn.h>
#include <pthread.h>
#include <string>

#include <tenon/plugin.hpp>

namespace tenon::gpu {
namespace {

bool forked = false;  // written only while the child has one thread

}  // namespace

Loader::Loader(const char* file) : library_(dlopen(file, RTLD_NOW | RTLD_LOCAL)) {
  if (library_ == nullptr) throw plugin::Refusal(std::string("there is no loader: ") + dlerror());
  pthread_atfork(nullptr, nullptr, [] { forked = true; });
}

void* Loader::address_of(const char* name) const {
  void* address = dlsym(library_, name);
  if (address == nullptr) throw plugin::Refusal(std::string("the loader is too old: ") + dlerror());
  return address;
}

bool is_forked() { return forked; }

void require_unforked() {
  plugin::require(!forked, "a GPU's driver does not survive fork(); start a fresh process instead");
}

}  // namespace tenon::gpu
