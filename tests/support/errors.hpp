// Matching the text of a tenon::Error.
#pragma once

#include <gmock/gmock.h>

#include <tenon/tensor.hpp>

namespace tenon::test {

// EXPECT_THAT([&] { ... }, fails_with("part of the message", "and another"));
template <class... Parts>
auto fails_with(const Parts&... parts) {
  return testing::ThrowsMessage<Error>(testing::AllOf(testing::HasSubstr(parts)...));
}

}  // namespace tenon::test
