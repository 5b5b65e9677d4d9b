#include "frontends/nnapi/status.hpp"

#include <cstdio>
#include <new>

namespace tenon::nnapi {
namespace {

int report(Status status, const char* cause) {
  // A caller provokes this one to learn an output's shape.
  if (status != Status::kOutputTooSmall) std::fprintf(stderr, "Tenon NNAPI: %s\n", cause);
  return static_cast<int>(status);
}

}  // namespace

int result_of(const std::function<void()>& body) {
  try {
    body();
    return static_cast<int>(Status::kOk);
  } catch (const Failure& failure) {
    return report(failure.status, failure.what());
  } catch (const Error& error) {
    return report(Status::kBadData, error.what());
  } catch (const std::bad_alloc&) {
    return report(Status::kOutOfMemory, "out of memory");
  } catch (const std::exception& error) {
    return report(Status::kOperationFailed, error.what());
  }
}

}  // namespace tenon::nnapi
