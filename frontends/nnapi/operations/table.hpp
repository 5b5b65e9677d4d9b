// NNAPI's operations: what operands each takes, and how it is lowered.
#pragma once

#include <string_view>

#include <tenon/builder.hpp>

namespace tenon::nnapi {

class Call;

enum class Role : uint8_t {
  kComputes,
  kPadded,  // gives an extra value: how many rows of each output to keep
  kIf,
  kWhile,
};

// Operands are spelled with one letter each: a Kind's own, or
//   x  the operation's main kind, the same throughout     t  any tensor
//   r  a float32 or float16 scalar                        .  anything
// A count repeats the letter after it, and * the one before it. The list may end at any ?, and |
// divides alternatives.
struct OperationKind {
  std::string_view name;
  std::string_view main_kinds;
  std::string_view inputs;
  std::string_view outputs;
  Values (*lowering)(Builder&, Call&) = nullptr;
  std::string_view builtin;  // the TFLite operator that the lowering calls, if any
  Role role = Role::kComputes;
  bool needs_host = false;  // whether it uses one of host_operators()

  bool is_supported() const { return lowering != nullptr || role != Role::kComputes; }
};

// Throws if the API has no such code.
const OperationKind& operation_kind(int32_t code);

// Throws unless the operation takes operands of these Kinds.
void check_operands(const OperationKind& kind, std::string_view inputs, std::string_view outputs);

}  // namespace tenon::nnapi
