// Matches operands against the table's spelling of them.
#include <algorithm>
#include <charconv>
#include <fmt/core.h>

#include "frontends/nnapi/operations/table.hpp"

namespace tenon::nnapi {
namespace {

bool fits(char wanted, char given, char main_kind) {
  switch (wanted) {
    case 'x': return given == main_kind;
    case 't': return given < 'a';
    case 'r': return given == 'f' || given == 'h';
    case '.': return true;
    default: return given == wanted;
  }
}

bool matches_form(std::string_view form, std::string_view given, char main_kind) {
  const auto take = [&](char wanted) {
    if (given.empty() || !fits(wanted, given[0], main_kind)) return false;
    given.remove_prefix(1);
    return true;
  };
  const char* end = form.data() + form.size();
  for (const char* next = form.data(); next != end; ++next) {
    if (*next == '?') {
      if (given.empty()) return true;
    } else if (*next == '*') {
      while (take(next[-1])) {
      }
    } else {
      int count = 1;
      next = std::from_chars(next, end, count).ptr;
      for (; count > 0; --count) {
        if (!take(*next)) return false;
      }
    }
  }
  return given.empty();
}

bool matches(std::string_view forms, std::string_view given, char main_kind) {
  const size_t bar = forms.find('|');
  return matches_form(forms.substr(0, bar), given, main_kind) ||
         (bar != std::string_view::npos && matches(forms.substr(bar + 1), given, main_kind));
}

}  // namespace

void check_operands(const OperationKind& kind, std::string_view inputs, std::string_view outputs) {
  if (std::ranges::none_of(kind.main_kinds, [&](char main_kind) {
        return matches(kind.inputs, inputs, main_kind) && matches(kind.outputs, outputs, main_kind);
      })) {
    throw Error(fmt::format("{} does not take {} inputs and {} outputs of the types given",
                            kind.name, inputs.size(), outputs.size()));
  }
}

}  // namespace tenon::nnapi
