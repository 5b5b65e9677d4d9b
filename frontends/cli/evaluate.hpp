// The command's own array work is done by small Tenon graphs.
#pragma once

#include <functional>

#include <tenon/builder.hpp>

namespace tenon::cli {

// body(x), where x is `input` read with `encoding`.
Tensor evaluate(const Tensor& input, const Encoding& encoding,
                const std::function<Value(Builder&, Value)>& body);

// The same real values, stored another way.
Tensor convert(const Tensor& input, const Encoding& from, const Encoding& to);

}  // namespace tenon::cli
