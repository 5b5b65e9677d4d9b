// Holds the CPU backends' results on the conformance kit's drawings against the reference's.
#pragma once

#include <string>
#include <vector>

#include "frontends/conformance/drawings/drawings.hpp"
#include "tests/support/random.hpp"

namespace tenon::test {

namespace drawings = conformance::drawings;
using conformance::Sketch;

#ifdef __aarch64__
inline const std::string kCpuBackend = "cpu_neon";
inline const std::vector<std::string> kInstructionSets{"neon", "dotprod", "i8mm"};
#else
inline const std::string kCpuBackend = "cpu_x86";
inline const std::vector<std::string> kInstructionSets{"sse4",   "avx2",       "avxvnni",
                                                       "avx512", "avx512vnni", "amx"};
#endif

// The common types twice as often as the others.
inline const std::vector<Type> kEveryType{TENON_FLOAT32, TENON_INT8,  TENON_UINT8,   TENON_FLOAT32,
                                          TENON_INT8,    TENON_UINT8, TENON_FLOAT16, TENON_INT16};

struct Trials {
  int count = 40;
  std::vector<Type> types{TENON_FLOAT32, TENON_INT8, TENON_UINT8};
  std::vector<int> strip_rows{1, 3};  // besides the scheduler's own choice
  int winograd = 0;
  float tolerance = 1e-5F;  // for float32, as a share of the largest result
  std::string precision = "fp32";
};

// On every instruction set, the CPU backend alone runs each drawn graph. Integers match the
// reference exactly, and floats closely; no result depends on the threads or the strips. Every
// input and output ends at a guard page.
void expect_matches_reference(const conformance::Drawing& drawing, const Trials& trials = {});

}  // namespace tenon::test
