// tenon.h: graphs in code.
#include "core/c_api/boundary.hpp"
#include "core/c_api/operation.hpp"

using namespace tenon;
using namespace tenon::c_api;

struct TenonBuilder {
  Builder& builder;
  Values last_results = {};
  // Kept from passing through the body's C code, and thrown again once that returns.
  std::exception_ptr failure = nullptr;
};

namespace {

template <class Step>
auto building(TenonBuilder* builder, const Step& step) {
  return guarded([&] {
    if (given(builder, "the builder")->failure) std::rethrow_exception(builder->failure);
    try {
      return step(builder->builder);
    } catch (...) {
      builder->failure = std::current_exception();
      throw;
    }
  });
}

Lowering lowering_of(TenonBody body, void* data, size_t output_count) {
  return [=](Builder& b, const Values& inputs) {
    std::vector<TenonValue> input_ids;
    for (const Value input : inputs) input_ids.push_back(input.id);
    std::vector<TenonValue> output_ids(output_count, TENON_ABSENT);
    TenonBuilder builder{b};
    const TenonStatus status = body(data, &builder, input_ids.data(), output_ids.data());
    if (builder.failure) std::rethrow_exception(builder.failure);
    if (status != TENON_OK) throw Error("the model's body reported a failure");
    Values outputs;
    for (const TenonValue id : output_ids) {
      b.shape({id});  // throws unless it is a tensor
      outputs.push_back({id});
    }
    return outputs;
  };
}

}  // namespace

TenonModel* tenon_model_build(const TenonInfo* inputs, int32_t input_count,
                              const char* const* output_names, int32_t output_count, TenonBody body,
                              void* data) {
  return guarded([&] {
    std::vector<TensorInfo> infos;
    for (const TenonInfo& input : given(inputs, input_count, "the list of inputs"))
      infos.push_back(from_c(input));
    std::vector<std::string> names;
    for (const char* name : given(output_names, output_count, "the list of outputs")) {
      names.emplace_back(given(name, "an output's name"));
    }
    return new TenonModel{
        Model::build(infos, names, lowering_of(given(body, "the body"), data, names.size()))};
  });
}

TenonValue tenon_builder_add(TenonBuilder* builder, const TenonOperation* operation) {
  return building(builder, [&](Builder& b) {
    builder->last_results = add_operation(b, *given(operation, "the operation"));
    return builder->last_results[0].id;
  });
}

TenonValue tenon_builder_result(TenonBuilder* builder, int32_t index) {
  return building(builder, [&](Builder&) { return item_at(builder->last_results, index).id; });
}

TenonValue tenon_builder_constant(TenonBuilder* builder, const TenonInfo* info,
                                  const void* elements) {
  return building(builder, [&](Builder& b) {
    const TensorInfo form = from_c(*given(info, "the info"));
    return b.reinterpret(b.constant({form.encoding.type, form.shape, elements}), form.encoding).id;
  });
}

TenonStatus tenon_builder_info(TenonBuilder* builder, TenonValue value, TenonInfo* info) {
  return building(builder, [&](Builder& b) {
    *given(info, "the info") = to_c("", b.encoding({value}), b.shape({value}));
  });
}
