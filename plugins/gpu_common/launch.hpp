// Describes one dispatch, and with it the kernel that it needs.
//
// Names, definitions, and each view's rank, storage and alignment select the compiled kernel.
// Parameters' values and views' sizes do not, so whatever depends on a shape is a parameter.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "plugins/gpu_common/view.hpp"

namespace tenon::gpu {

class Launch {
 public:
  static constexpr int kDefaultThreads = 128;

  // Of kernels/KERNEL.kernel.
  explicit Launch(std::string_view kernel, int threads = kDefaultThreads);

  // Both go before the kernel's own text, in the order of the calls and after every definition.
  void include(std::string_view kernel);
  void append(std::string_view code);
  bool includes(std::string_view kernel) const;

  void define(std::string_view name, int64_t value);
  void shared(std::string type, std::string name, int64_t count);
  void use_cooperative_matrices() { source_.cooperative_matrices = true; }

  // Each is p.NAME. An integer that int32 cannot hold is refused.
  void integer(std::string name, int64_t value);
  void real(std::string name, float value);
  // A positive integer that DIVIDE can use too.
  void divisor(const std::string& name, int64_t value);

  // Each defines NAME_at() and the view's accessors. Views have at least one axis.
  void reads(const std::string& name, const View& view) { bind(name, view, false); }
  void writes(const std::string& name, const View& view) { bind(name, view, true); }

  void set_groups(int64_t count);
  // Enough groups for a thread an item. The kernel skips those from p.items on.
  void cover(int64_t items);
  // The same with an item for each quad of a result, and the divisor p.quads of those in a row.
  void cover_quads(const Dims& dims);

  KernelSource source() const;
  // Equal for equal sources, and much shorter.
  std::string signature() const;
  const std::string& kernel() const { return source_.name; }
  int32_t groups() const { return groups_; }
  const std::vector<uint32_t>& parameters() const { return parameters_; }

  struct Access {
    int32_t block = 0;
    bool written = false;
  };
  // One for each binding.
  const std::vector<Access>& accesses() const { return accesses_; }

 private:
  struct Piece {
    std::string text;
    bool is_file = false;  // the text is then its name
  };

  void bind(const std::string& name, const View& view, bool written);

  KernelSource source_;  // whose text is the definitions alone
  std::vector<Piece> pieces_;
  std::vector<uint32_t> parameters_;
  std::vector<Access> accesses_;
  int32_t groups_ = 0;
};

}  // namespace tenon::gpu
