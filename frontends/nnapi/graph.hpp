// A model's operands and operations, as plain structs.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include <tenon/recipe.hpp>

#include "frontends/nnapi/operand_type.hpp"

namespace tenon::nnapi {

struct OperationKind;
struct Program;

enum class Source : uint8_t { kOperation, kInput, kConstant, kOmitted, kModel };

struct Operand {
  OperandType type;
  Source source = Source::kOperation;
  std::span<const std::byte> elements;   // a constant's
  std::shared_ptr<const void> storage;   // keeps them, unless the caller does
  std::shared_ptr<const Program> model;  // a branch, a condition or a loop's body
};

struct Operation {
  const OperationKind* kind = nullptr;
  std::vector<uint32_t> inputs;
  std::vector<uint32_t> outputs;
};

struct Graph {
  std::vector<Operand> operands;
  std::vector<Operation> operations;  // as they were added, which need not be an order to run in
  std::vector<uint32_t> inputs;
  std::vector<uint32_t> outputs;
};

// A finished model.
struct Program {
  std::shared_ptr<const Graph> graph;
  Recipe recipe;
  int depth = 0;             // of the models that it refers to
  bool is_supported = true;  // whether Tenon has all of its operations, and of theirs

  const std::shared_ptr<const Function>& function() const { return recipe.entries[0].function; }
};

}  // namespace tenon::nnapi
