// A GPU API's loader, opened at run time so that its plugin still loads where there is none.
#pragma once

namespace tenon::gpu {

// The library stays for the life of the process: drivers leave threads and exit handlers behind.
// A missing library or function is a plugin::Refusal.
class Loader {
 public:
  explicit Loader(const char* file);

  template <class Function>
  Function find(const char* name) const {
    return reinterpret_cast<Function>(address_of(name));
  }

 private:
  void* address_of(const char* name) const;

  void* library_;
};

// Whether this process was forked from one that had opened a loader. The drivers' threads are then
// gone, so any call may hang, even one that only releases a handle.
bool is_forked();
// Throws a plugin::Refusal if so.
void require_unforked();

}  // namespace tenon::gpu
