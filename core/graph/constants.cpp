#include "core/graph/constants.hpp"

#include <algorithm>
#include <utility>

#include "core/graph/evaluate.hpp"
#include "core/graph/hash.hpp"

namespace tenon::graph {
namespace {

// Results up to this size are kept: shapes, biases and scales, but not weights.
constexpr size_t kMemoBytes = size_t{16} << 10;
// The store looks for constants to forget each time that it has grown by this much, or by half
// if that is more.
constexpr size_t kSweepBytes = size_t{8} << 20;
// Roughly what a description takes, with its derivation.
constexpr size_t kDescriptionBytes = 768;

std::span<const ConstantPtr> inputs_of(const Constant& constant) {
  if (constant.derivation() == nullptr) return {};
  return constant.derivation()->inputs;
}

// Where a slice starts, in bytes, if it is one run of its source's. Such a slice, as of a table of
// positions for each new length, then needs no copy of the whole.
std::optional<size_t> offset_of_run(const Derivation& derivation) {
  const auto& slice = derivation.operation.as<TenonSlice>();
  const Form& source = *derivation.inputs[0];
  const Form& result = derivation.outputs[0];
  if (bit_width(source.type()) < 8) return std::nullopt;
  int64_t offset = 0;
  bool is_within_run = false;
  for (int axis = 0; axis < source.rank(); ++axis) {
    const bool is_whole = result.shape[axis] == source.shape[axis];
    if (slice.step[axis] != 1 || (is_within_run && !is_whole)) return std::nullopt;
    is_within_run = is_within_run || result.shape[axis] > 1;
    offset = offset * source.shape[axis] + slice.begin[axis];
  }
  return byte_count(source.type(), offset);
}

// Releasing constants in this order never recurses, as each is newer than its inputs.
template <class Table>
auto newest_first(Table& table) {
  std::vector<typename Table::iterator> entries;
  for (auto entry = table.begin(); entry != table.end(); ++entry) entries.push_back(entry);
  std::ranges::sort(entries, std::greater{}, [](auto entry) { return entry->second->id(); });
  return entries;
}

}  // namespace

ConstantStore::~ConstantStore() {
  for (const auto entry : newest_first(by_hash_)) entry->second.reset();
}

template <class Matches, class Fill>
ConstantPtr ConstantStore::intern(const Form& form, uint64_t hash, const Matches& matches,
                                  const Fill& fill) {
  hash = hash_with(hash, hash_of(form));
  const std::lock_guard lock(mutex_);
  for (auto [entry, end] = by_hash_.equal_range(hash); entry != end; ++entry) {
    const Constant& known = *entry->second;
    if (static_cast<const Form&>(known) == form && matches(known)) {
      known.recently_used_ = true;
      return entry->second;
    }
  }
  if (bytes_since_sweep_ > std::max(kSweepBytes, by_hash_.size() * kDescriptionBytes / 3)) {
    forget_unused();
  }
  auto constant = std::make_shared<Constant>();
  static_cast<Form&>(*constant) = form;
  constant->id_ = ++last_id_;
  fill(*constant);
  bytes_since_sweep_ += kDescriptionBytes + (constant->literal_ ? form.bytes() : 0);
  return by_hash_.emplace(hash, std::move(constant))->second;
}

ConstantPtr ConstantStore::stored(const Form& form, const std::byte* bytes) {
  if (form.count() == 0) return literal(form, nullptr);
  return intern(
      form, reinterpret_cast<uintptr_t>(bytes),
      [&](const Constant& known) { return known.stored_ == bytes; },
      [&](Constant& constant) { constant.stored_ = bytes; });
}

ConstantPtr ConstantStore::literal(const Form& form, const void* bytes) {
  const std::span content(static_cast<const std::byte*>(bytes), form.bytes());
  return intern(
      form, hash_of(content),
      [&](const Constant& known) {
        return known.literal_ && std::equal(content.begin(), content.end(), known.literal_.get());
      },
      [&](Constant& constant) { constant.literal_ = copy_of(form, bytes); });
}

ConstantPtr ConstantStore::derived(const Derivation& derivation, size_t output) {
  if (derivation.operation.op == TENON_OP_SLICE && derivation.inputs[0]->stored_ != nullptr) {
    if (const std::optional<size_t> offset = offset_of_run(derivation)) {
      return stored(derivation.outputs[0], derivation.inputs[0]->stored_ + *offset);
    }
  }
  uint64_t hash = hash_with(hash_of(derivation.operation), output);
  for (const ConstantPtr& input : derivation.inputs)
    hash = hash_with(hash, input ? input->id() : 0);
  return intern(
      derivation.outputs[output], hash,
      [&](const Constant& known) {
        return known.derivation_ && known.output_ == output &&
               known.derivation_->inputs == derivation.inputs &&
               known.derivation_->operation == derivation.operation;
      },
      [&](Constant& constant) {
        constant.derivation_ = std::make_unique<const Derivation>(derivation);
        constant.output_ = output;
      });
}

void ConstantStore::forget_unused() {
  for (const auto entry : newest_first(by_hash_)) {
    const bool recently_used = std::exchange(entry->second->recently_used_, false);
    if (!recently_used && entry->second.use_count() == 1) by_hash_.erase(entry);
  }
  bytes_since_sweep_ = 0;
}

void ConstantStore::release_unused() {
  const std::lock_guard lock(mutex_);
  for (const auto& [hash, constant] : by_hash_) constant->recently_used_ = false;
  forget_unused();
}

size_t ConstantStore::size() const {
  const std::lock_guard lock(mutex_);
  return by_hash_.size();
}

// Null if the elements have to be computed.
Bytes ConstantStore::available(const Constant& constant) const {
  if (constant.literal_) return constant.literal_;
  const std::lock_guard lock(mutex_);
  return constant.memo_ ? constant.memo_ : constant.lent_.lock();
}

// Of two threads that computed one constant, both get the first one's bytes.
Bytes ConstantStore::publish(const Constant& constant, Bytes bytes) {
  const std::lock_guard lock(mutex_);
  if (Bytes earlier = constant.lent_.lock()) return earlier;
  constant.lent_ = bytes;
  if (constant.bytes() <= kMemoBytes) {
    constant.memo_ = bytes;
    bytes_since_sweep_ += constant.bytes();
  }
  return bytes;
}

Bytes ConstantStore::acquire(const Constant& constant) {
  if (Bytes bytes = available(constant)) return bytes;

  // Finds what has to be computed, and how many of those computations read each result.
  struct Need {
    Bytes bytes;
    int64_t readers = 0;
  };
  std::unordered_map<const Constant*, Need> needs{{&constant, {nullptr, 1}}};
  std::vector<const Constant*> missing{&constant};
  for (size_t i = 0; i < missing.size(); ++i) {
    for (const ConstantPtr& input : inputs_of(*missing[i])) {
      if (!input) continue;
      Need& need = needs[input.get()];
      if (need.readers++ > 0) continue;
      need.bytes = available(*input);
      if (!need.bytes) missing.push_back(input.get());
    }
  }

  std::ranges::sort(missing, {}, &Constant::id);
  for (const Constant* next : missing) {
    std::vector<Bytes> inputs;
    for (const ConstantPtr& input : inputs_of(*next)) {
      if (!input) {
        inputs.emplace_back();
        continue;
      }
      Need& need = needs[input.get()];
      inputs.push_back(--need.readers == 0 ? std::move(need.bytes) : need.bytes);
    }
    needs[next].bytes =
        publish(*next, next->derivation_ ? evaluate(*next->derivation_, next->output_, inputs)
                                         : aligned(*next, Bytes(Bytes(), next->stored_)));
  }
  return std::move(needs[&constant].bytes);
}

std::vector<int32_t> ConstantStore::finding(const Constant& constant, int question,
                                            const Inspection& inspect) {
  std::unique_lock lock(mutex_);
  if (!constant.findings_.contains(question)) {
    lock.unlock();
    std::vector<int32_t> found = inspect(acquire(constant).get());
    lock.lock();
    constant.findings_.try_emplace(question, std::move(found));
  }
  return constant.findings_.at(question);
}

}  // namespace tenon::graph
