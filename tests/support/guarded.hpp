// The conformance kit's guard pages, for every test.
#pragma once

#include "frontends/conformance/guarded.hpp"

namespace tenon::test {

using conformance::Guard;
using conformance::guarded_bytes;
using conformance::guarded_copy;
using conformance::guarded_tensor;

}  // namespace tenon::test
