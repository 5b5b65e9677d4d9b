#include "frontends/cli/evaluate.hpp"

#include <tenon/tenon.hpp>

namespace tenon::cli {

Tensor evaluate(const Tensor& input, const Encoding& encoding,
                const std::function<Value(Builder&, Value)>& body) {
  const Model model =
      Model::build({{"x", encoding, input.shape()}}, {"y"},
                   [&](Builder& b, const Values& x) { return Values{body(b, x[0])}; });
  return Session(Runtime({.backends = {"reference"}, .threads = 1}), model).run({input}).front();
}

Tensor convert(const Tensor& input, const Encoding& from, const Encoding& to) {
  return evaluate(input, from, [&](Builder& b, Value x) { return b.convert(x, to); });
}

}  // namespace tenon::cli
