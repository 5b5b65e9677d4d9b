// The Builder's values: constants, reading, and lists. Its operators are in operators/.
#include <tenon/builder.hpp>

#include "core/graph/builder_state.hpp"
#include "core/graph/require.hpp"

namespace tenon {

using graph::Form;
using graph::require;

namespace {

// Lists have the ids below TENON_ABSENT.
constexpr int32_t kFirstList = TENON_ABSENT - 1;

graph::Bytes elements_of(const Builder::State& state, Value x) {
  const graph::GraphTensor& tensor = state.tensor(x);
  if (tensor.constant) return state.constants->acquire(*tensor.constant);
  if (tensor.count() == 0) return nullptr;
  throw DataDependence(state.sources_before_step(x));
}

template <class Wide, class Stored>
std::vector<Wide> widened(const Builder::State& state, Value x) {
  const graph::Bytes bytes = elements_of(state, x);
  const auto* first = reinterpret_cast<const Stored*>(bytes.get());
  return {first, first + state.tensor(x).count()};
}

}  // namespace

const Shape& Builder::shape(Value x) const { return state_->tensor(x).shape; }

const Encoding& Builder::encoding(Value x) const { return state_->tensor(x).encoding; }

int Builder::checked_axis(int64_t axis, int rank) {
  require(axis >= -rank && axis < rank, "axis {} is out of range for rank {}", axis, rank);
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

void Builder::expect_count(size_t count, const Shape& shape) {
  require(static_cast<int64_t>(count) == element_count(shape),
          "{} elements were given for a constant of shape {}", count, shape);
}

Value Builder::constant(const TensorView& elements) {
  return state_->add_literal({elements.type, {elements.shape.begin(), elements.shape.end()}},
                             elements.data);
}

Value Builder::constant(const StoredConstant& stored) {
  // A file's true may be any byte but 0.
  const bool is_bool = stored.encoding.type == TENON_BOOL;
  const Form form{is_bool ? TENON_UINT8 : stored.encoding, stored.shape};
  graph::check_form(form);
  require(stored.bytes.size() >= form.bytes(), "a constant of {} {} needs {} bytes, but has {}",
          stored.encoding, form.shape, form.bytes(), stored.bytes.size());
  const Value x = state_->add_constant(state_->constants->stored(form, stored.bytes.data()));
  return is_bool ? convert(x, TENON_BOOL) : x;
}

Value Builder::scalar(double real, const Encoding& encoding) {
  if (encoding.type == TENON_FLOAT32) {
    const auto narrow = static_cast<float>(real);
    return state_->add_literal({TENON_FLOAT32}, &narrow);
  }
  return convert(state_->add_literal({TENON_FLOAT64}, &real), encoding);
}

bool Builder::is_constant(Value x) const { return x.id >= 0 && state_->tensor(x).constant; }

Tensor Builder::read(Value x) {
  return Tensor::copy_of({type(x), shape(x), elements_of(*state_, x).get()});
}

std::vector<int64_t> Builder::read_integers(Value x) {
  if (encoding(x) == TENON_INT32) return widened<int64_t, int32_t>(*state_, x);
  return widened<int64_t, int64_t>(*state_, convert(x, TENON_INT64));
}

std::vector<double> Builder::read_reals(Value x) {
  if (type(x) == TENON_FLOAT32) return widened<double, float>(*state_, x);
  return widened<double, double>(*state_, convert(x, TENON_FLOAT64));
}

void Builder::name_nodes(std::string_view name) { state_->name_nodes(name); }

Value Builder::list(Values items) {
  state_->lists.push_back(std::move(items));
  return {kFirstList - static_cast<int32_t>(state_->lists.size() - 1)};
}

bool Builder::is_list(Value x) const { return x.id <= kFirstList; }

const Values& Builder::items(Value list) const {
  if (!is_list(list)) graph::fail("{} was given where a sequence is needed", state_->tensor(list));
  return state_->lists.at(kFirstList - list.id);
}

}  // namespace tenon
