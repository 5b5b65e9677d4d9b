// How near each stage of a profile comes to the best that its backend can multiply.
#pragma once

#include "frontends/cli/report.hpp"

namespace tenon::cli {

// Sets the peak of each row that belongs to a float32 or 8-bit product of the plan. A peak is
// measured: the best rate of square matrix products of that type, on one thread of that backend.
void add_peaks(std::vector<ProfileRow>& rows, const Plan& plan, const Config& config);

}  // namespace tenon::cli
