#include "frontends/conformance/isolation.hpp"

#include <array>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fcntl.h>
#include <fmt/core.h>
#include <mutex>
#include <optional>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <system_error>
#include <unistd.h>

namespace tenon::conformance {
namespace {

// Waiting is counted in ticks, so that time spent suspended is not taken for a hang.
constexpr int kTickMs = 100;

// A message is its count of fields in one byte, and then each field and a zero.
void send(int pipe, const Message& message) {
  static std::mutex mutex;
  std::string bytes(1, static_cast<char>(message.size()));
  for (const std::string& field : message) bytes += field + '\0';
  const std::lock_guard lock(mutex);
  for (size_t sent = 0; sent < bytes.size();) {
    const ssize_t count = TEMP_FAILURE_RETRY(write(pipe, &bytes[sent], bytes.size() - sent));
    if (count < 0) std::_Exit(EXIT_FAILURE);
    sent += count;
  }
}

std::optional<Message> take_message(std::string& bytes) {
  if (bytes.empty()) return std::nullopt;
  Message message(static_cast<unsigned char>(bytes[0]));
  size_t at = 1;
  for (std::string& field : message) {
    const size_t end = bytes.find('\0', at);
    if (end == std::string::npos) return std::nullopt;
    field = bytes.substr(at, end - at);
    at = end + 1;
  }
  bytes.erase(0, at);
  return message;
}

// NOLINTNEXTLINE(bugprone-exception-escape): an exception must not reach the parent's callers
[[noreturn]] void be_child(int pipe, const std::function<void(const Send&)>& work) noexcept {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  dup2(STDERR_FILENO, STDOUT_FILENO);
  work([pipe](const Message& message) { send(pipe, message); });
  // As any host would, so that a plugin's static objects are destroyed.
  std::exit(EXIT_SUCCESS);
}

// Until the pipe closes, or else with the reason to kill the child.
std::optional<Ending> listen(int pipe, const std::function<bool(const Message&)>& receive,
                             double patience) {
  std::string bytes;
  std::array<char, 4096> chunk{};
  for (int64_t silent_ms = 0; static_cast<double>(silent_ms) < patience * 1000;) {
    pollfd wanted{pipe, POLLIN, 0};
    if (poll(&wanted, 1, kTickMs) <= 0) {
      silent_ms += kTickMs;
      continue;
    }
    silent_ms = 0;
    const ssize_t count = TEMP_FAILURE_RETRY(read(pipe, chunk.data(), chunk.size()));
    if (count <= 0) return std::nullopt;
    bytes.append(chunk.data(), count);
    while (const std::optional<Message> message = take_message(bytes)) {
      if (!receive(*message)) return Ending{Ending::Kind::kStopped};
    }
  }
  return Ending{Ending::Kind::kHung, fmt::format("hung for {} s", patience)};
}

}  // namespace

Ending isolate(const std::function<void(const Send&)>& work,
               const std::function<bool(const Message&)>& receive, double patience) {
  static_cast<void>(std::fflush(nullptr));
  std::array<int, 2> ends{};
  const pid_t child = pipe2(ends.data(), O_CLOEXEC) == 0 ? fork() : -1;
  if (child < 0) throw std::system_error(errno, std::generic_category(), "cannot start a process");
  close(ends[child == 0 ? 0 : 1]);
  if (child == 0) be_child(ends[1], work);

  const std::optional<Ending> cut_short = listen(ends[0], receive, patience);
  if (cut_short) kill(child, SIGKILL);
  close(ends[0]);
  int status = 0;
  TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
  if (cut_short) return *cut_short;
  if (WIFSIGNALED(status)) {
    return {Ending::Kind::kCrashed, fmt::format("crashed ({})", strsignal(WTERMSIG(status)))};
  }
  return {status == 0 ? Ending::Kind::kExited : Ending::Kind::kCrashed,
          fmt::format("exited with status {}", WEXITSTATUS(status))};
}

}  // namespace tenon::conformance
