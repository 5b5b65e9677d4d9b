// The conformance kit's seeded numbers and tensors, for every test.
#pragma once

#include "frontends/conformance/random.hpp"
#include "tests/support/guarded.hpp"

namespace tenon::test {

using conformance::Random;

}  // namespace tenon::test
