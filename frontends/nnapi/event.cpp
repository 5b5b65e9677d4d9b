#include "frontends/nnapi/event.hpp"

#include <cerrno>
#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include "frontends/nnapi/status.hpp"

namespace tenon::nnapi {
namespace {

int duplicate(int descriptor) {
  const int copy = fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
  require(copy >= 0, "the fence's descriptor cannot be duplicated");
  return copy;
}

void await(int fence) {
  pollfd request{.fd = fence, .events = POLLIN};
  while (poll(&request, 1, -1) < 0 && errno == EINTR) {
  }
  require((request.revents & POLLIN) != 0, "the fence failed", Status::kOperationFailed);
}

}  // namespace

Event Event::from_fence(int descriptor) {
  const std::shared_ptr<const int> fence(new int(duplicate(descriptor)), [](const int* owned) {
    close(*owned);
    delete owned;
  });
  Event event(
      std::async(std::launch::deferred, [fence] { return result_of([&] { await(*fence); }); }));
  event.fence_ = fence;
  return event;
}

int Event::duplicate_fence() const {
  require(is_fence(), "the event has no fence");
  return duplicate(*fence_);
}

}  // namespace tenon::nnapi
