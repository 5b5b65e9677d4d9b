// tenon.h. The examples' tests run it from C itself.
#include <cmath>

#include <tenon/tenon.h>

#include "tests/runtime/fixtures.hpp"
#include "tests/support/plugins/accelerator.hpp"

namespace tenon::test {
namespace {

template <class T>
auto owned(T* object, void (*destroy)(T*)) {
  return std::unique_ptr<T, void (*)(T*)>(object, destroy);
}

TenonView view_of(Floats& values, const Shape& shape) {
  return {TENON_FLOAT32, static_cast<int32_t>(shape.size()), shape.data(), values.data()};
}

Floats floats_of(const TenonTensors* tensors, int32_t index = 0) {
  TenonView view;
  EXPECT_EQ(tenon_tensors_get(tensors, index, &view), TENON_OK);
  const Shape shape(view.dims, view.dims + view.rank);
  Floats values(element_count(shape));
  const TenonView to = view_of(values, shape);
  EXPECT_EQ(tenon_copy(&to, &view), TENON_OK);
  return values;
}

class CApi : public testing::Test {
 protected:
  using Body = std::function<TenonValue(TenonValue x)>;

  // A session of a model with one input and one output.
  auto session_of(const Shape& shape, Body given) {
    body = std::move(given);
    const TenonInfo input{"x", TENON_FLOAT32, static_cast<int32_t>(shape.size()), shape.data()};
    const char* output = "y";
    const auto call = [](void* data, TenonBuilder* b, const TenonValue* inputs,
                         TenonValue* outputs) {
      auto& self = *static_cast<CApi*>(data);
      self.builder = b;
      outputs[0] = self.body(inputs[0]);
      return TENON_OK;
    };
    const auto model =
        owned(tenon_model_build(&input, 1, &output, 1, call, this), tenon_model_destroy);
    runtime.reset(tenon_runtime_create(config.get()));
    return owned(tenon_session_create(runtime.get(), model.get()), tenon_session_destroy);
  }

  Floats result_of(const Shape& shape, Floats x, Body given) {
    const TenonView input = view_of(x, shape);
    const auto session = session_of(shape, std::move(given));
    EXPECT_NE(session, nullptr) << tenon_last_error();
    EXPECT_EQ(tenon_session_run(session.get(), nullptr, &input, 1, outputs.get()), TENON_OK)
        << tenon_last_error();
    return floats_of(outputs.get());
  }

  template <class Attributes>
  TenonValue add(TenonOp op, const Attributes& attributes, const std::vector<TenonValue>& inputs,
                 const Shape& shape = {}) {
    const TenonInfo result{"", TENON_FLOAT32, static_cast<int32_t>(shape.size()), shape.data()};
    const TenonOperation operation{op, &attributes, inputs.data(),
                                   static_cast<int32_t>(inputs.size()), &result};
    return tenon_builder_add(builder, &operation);
  }

  template <class T = float>
  TenonValue constant(const std::vector<T>& values, const Shape& shape,
                      TenonQuantization quantization = {}) {
    const TenonInfo info{"", kTypeOf<T>, static_cast<int32_t>(shape.size()), shape.data(),
                         quantization};
    return tenon_builder_constant(builder, &info, values.data());
  }

  decltype(owned<TenonConfig>({}, {})) config = owned(tenon_config_create(), tenon_config_destroy);
  decltype(owned<TenonRuntime>({}, {})) runtime =
      owned<TenonRuntime>(nullptr, tenon_runtime_destroy);
  decltype(owned<TenonTensors>({}, {})) outputs =
      owned(tenon_tensors_create(), tenon_tensors_destroy);
  Body body;
  TenonBuilder* builder = nullptr;
};

TEST_F(CApi, EachOperatorTakesItsAttributes) {
  constexpr int kNone = 0;
  constexpr TenonWindow kPairs{{2}, {2}, {1}};
  const auto pooled = [&](TenonValue x) { return add(TENON_OP_ARG_MAX_POOL, kPairs, {x}); };
  const auto indices = [&](const Shape& shape) { return constant<int32_t>({0, 2}, shape); };
  const std::vector<std::pair<Body, Floats>> cases{
      {[&](auto x) {
         return add(TENON_OP_CONV, TenonConv{kPairs, 1}, {x, constant({1, 10}, {1, 2, 1})});
       },
       {41, 23}},
      {[&](auto x) {
         return add(TENON_OP_CONV_TRANSPOSE, TenonConv{kPairs, 1},
                    {x, constant({1, 10}, {1, 2, 1})});
       },
       {1, 10, 4, 40, 3, 30, 2, 20}},
      {[&](auto x) {
         return add(TENON_OP_MATMUL, TenonMatmul{1},
                    {x, constant({2}, {1, 1}), constant({1}, {1})});
       },
       {3, 9, 7, 5}},
      {[&](auto x) { return add(TENON_OP_POOL, TenonPool{kPairs, TENON_POOL_MAX}, {x}); }, {4, 3}},
      {[&](auto x) {
         return add(TENON_OP_UNPOOL, kPairs, {pooled(x), tenon_builder_result(builder, 1)});
       },
       {0, 4, 3, 0}},
      {[&](auto x) {
         return add(TENON_OP_RESIZE, kNone, {x, indices({1, 2}), constant({1, 10}, {1, 2})});
       },
       {31}},
      {[&](auto x) { return add(TENON_OP_UNARY, TenonUnary{TENON_UNARY_SQUARE}, {x}); },
       {1, 16, 9, 4}},
      {[&](auto x) { return add(TENON_OP_REDUCE, TenonReduce{TENON_REDUCE_SUM, 0b10}, {x}); },
       {10}},
      {[&](auto x) {
         return add(TENON_OP_CONVERT, kNone,
                    {add(TENON_OP_ARG_REDUCE, TenonArgReduce{TENON_REDUCE_MAX, 1}, {x})});
       },
       {1}},
      {[&](auto x) {
         return add(TENON_OP_TRANSPOSE, TenonTranspose{{1, 0}},
                    {add(TENON_OP_RESHAPE, kNone, {x}, {2, 2})});
       },
       {1, 3, 4, 2}},
      {[&](auto x) {
         return add(TENON_OP_SLICE, TenonSlice{{0, 3, 0}, {1, -2, 1}}, {x}, {1, 2, 1});
       },
       {2, 4}},
      {[&](auto x) { return add(TENON_OP_CONCAT, TenonAxis{2}, {x, x}); },
       {1, 1, 4, 4, 3, 3, 2, 2}},
      {[&](auto x) { return add(TENON_OP_PAD, TenonPad{TENON_PAD_EDGE, {0, 1}}, {x}); },
       {1, 1, 4, 3, 2}},
      {[&](auto x) { return add(TENON_OP_BROADCAST, kNone, {x}, {2, 4, 1}); },
       {1, 4, 3, 2, 1, 4, 3, 2}},
      {[&](auto x) { return add(TENON_OP_GATHER, TenonGather{1}, {x, indices({2})}); }, {1, 3}},
      {[&](auto x) { return add(TENON_OP_GATHER_ND, kNone, {x, indices({1, 2})}); }, {3}},
      {[&](auto x) {
         return add(TENON_OP_SCATTER_ND, TenonScatter{1, TENON_REDUCE_SUM},
                    {x, indices({1, 2}), constant({5}, {1, 1})});
       },
       {1, 4, 8, 2}},
      {[&](auto x) { return add(TENON_OP_CUMULATE, TenonCumulate{TENON_REDUCE_SUM, 1}, {x}); },
       {1, 5, 8, 10}},
      {[&](auto x) {
         return add(TENON_OP_TOP_K, TenonTopK{2, 1}, {add(TENON_OP_RESHAPE, kNone, {x}, {4})});
       },
       {1, 2}},
      {[&](auto x) {
         return add(TENON_OP_FOURIER, TenonFourier{0}, {add(TENON_OP_RESHAPE, kNone, {x}, {2, 2})});
       },
       {4, 6, -2, 2}},
      {[&](auto x) {
         const TenonBinary less{TENON_BINARY_LESS};
         const std::vector operands{x, constant({3}, {})};
         const TenonOperation is_low{TENON_OP_BINARY, &less, operands.data(), 2};
         return add(TENON_OP_SELECT, kNone,
                    {tenon_builder_add(builder, &is_low), x, constant({0}, {})});
       },
       {1, 0, 0, 2}},
      {[&](auto x) {
         return add(TENON_OP_NORMALIZE, TenonNormalize{1.75F, 1},
                    {add(TENON_OP_RESHAPE, kNone, {x}, {2, 2}), constant({2, 4}, {2}),
                     constant({10, 20}, {2})});
       },
       {8.5, 23, 10 + std::sqrt(0.5F), 20 - std::sqrt(2.0F)}},
      // The second box hides the first and the third.
      {[&](auto x) {
         return add(TENON_OP_CONVERT, kNone,
                    {add(TENON_OP_NON_MAX_SUPPRESSION, TenonSuppression{2, 0.5F},
                         {constant({0, 0, 1, 1, 0, 0, 1, 1, 0, 0, 1, 1, 2, 2, 3, 3}, {4, 4}),
                          add(TENON_OP_RESHAPE, kNone, {x}, {1, 4})})});
       },
       {1, 3}},
      // One step from h = 1 and c = 2, whose gates come to 0, 0, 1 and 0 before their activations.
      {[&](auto x) {
         return add(
             TENON_OP_LSTM, TenonRecurrent{},
             {add(TENON_OP_RESHAPE, kNone, {x}, {1, 1, 4}), constant({-1, -4, -2, -2}, {4, 1}),
              constant({1}, {1, 1}), constant({2}, {1, 1})});
       },
       {std::tanh(1 + std::tanh(1.0F) / 2) / 2}},
      // One step from h = 2, with both gates half open.
      {[&](auto x) {
         return add(
             TENON_OP_GRU, TenonRecurrent{},
             {add(TENON_OP_SLICE, TenonSlice{{}, {1, 1, 1}},
                  {add(TENON_OP_RESHAPE, kNone, {x}, {1, 1, 4})}, {1, 1, 3}),
              constant({-1, -1, -1}, {3, 1}), constant({1, -2, -2}, {3}), constant({2}, {1, 1})});
       },
       {1 + std::tanh(1.0F) / 2}},
  };
  for (size_t i = 0; i < cases.size(); ++i) {
    EXPECT_THAT(result_of({1, 4, 1}, {1, 4, 3, 2}, cases[i].first),
                testing::Pointwise(testing::FloatNear(1e-6F), cases[i].second))
        << i;
  }
}

TEST_F(CApi, WeightsMayBeQuantisedAndResultsClamped) {
  const Floats scales{0.5F, 2};
  const std::vector<int32_t> zero_points{0, 0};
  const Floats y = result_of({1, 1}, {1}, [&](TenonValue x) {
    const std::vector inputs{
        x, constant<int8_t>({3, 7}, {1, 2}, {0, 1, 0, 2, scales.data(), zero_points.data()})};
    const TenonMatmul matmul{0};
    const Floats bounds{0, 6};
    const TenonOperation operation{TENON_OP_MATMUL, &matmul,      inputs.data(), 2,
                                   nullptr,         bounds.data()};
    return tenon_builder_add(builder, &operation);
  });
  EXPECT_THAT(y, ElementsAre(1.5, 6));
}

TEST_F(CApi, TheFirstFailureOfABodyIsReported) {
  const auto error_of = [&](const Body& faulty) {
    return session_of({2}, faulty) ? "none" : std::string(tenon_last_error());
  };
  EXPECT_THAT(error_of([&](auto x) {
                return add(TENON_OP_SOFTMAX, TenonSoftmax{1}, {add(TENON_OP_RESHAPE, 0, {x}, {3})});
              }),
              HasSubstr("[3]"));
  EXPECT_THAT(error_of([&](auto x) { return add(TENON_OP_BINARY, 31, {x, x}); }),
              HasSubstr("no kind 31"));
  EXPECT_THAT(error_of([&](auto) { return 99; }), HasSubstr("another graph"));
  EXPECT_EQ(tenon_model_load(nullptr), nullptr);
  EXPECT_STREQ(tenon_last_error(), "the path is null");
  EXPECT_EQ(tenon_session_input_count(nullptr, nullptr), -1);
}

TEST_F(CApi, OutputsGoToBoundMemoryOrToADevice) {
  tenon_config_add_static_plugin(config.get(), accelerator_plugin);
  tenon_config_set_cache(config.get(), "", 0);
  tenon_config_override_operator(config.get(), "binary", "accelerator");
  const Shape shape{2};
  const auto session = session_of(shape, [&](auto x) {
    return add(TENON_OP_BINARY, TenonBinary{TENON_BINARY_MUL}, {x, constant({2, 3}, {2})});
  });
  Floats x{2, 3};
  Floats y(2);
  const TenonView input = view_of(x, shape);
  const TenonView output = view_of(y, shape);
  tenon_tensors_bind(outputs.get(), &output);
  ASSERT_EQ(tenon_session_run_into(session.get(), "", &input, 1, outputs.get()), TENON_OK);
  EXPECT_THAT(y, ElementsAre(4, 9));

  const auto remote = owned(tenon_tensors_create(), tenon_tensors_destroy);
  ASSERT_EQ(tenon_tensors_allocate(remote.get(), runtime.get(), "accelerator", TENON_FLOAT32, 1,
                                   shape.data()),
            TENON_OK);
  ASSERT_EQ(tenon_session_run_into(session.get(), "", &output, 1, remote.get()), TENON_OK);
  EXPECT_THAT(floats_of(remote.get()), ElementsAre(8, 27));

  const auto plan = owned(tenon_session_prepare(session.get(), "", &input, 1), tenon_plan_destroy);
  TenonPlannedNode node;
  ASSERT_EQ(tenon_plan_node(plan.get(), 0, &node), TENON_OK);
  EXPECT_STREQ(node.backend, "accelerator");
  EXPECT_EQ(tenon_plan_node(plan.get(), tenon_plan_node_count(plan.get()), &node), TENON_FAILED);
}

TEST_F(CApi, AHostBringsAnOperatorAndReceivesLogs) {
  const TenonCustomOperator count{"Count",
                                  [](void*, const TenonCustom*, const TenonInfo* in, int32_t,
                                     const TenonShapes* out, TenonReason*) {
                                    out->add_output(out->context, in->type, 0, nullptr);
                                    return TENON_OK;
                                  },
                                  [](void*, const TenonCustom* custom, const TenonView* in, int32_t,
                                     const TenonView* out, int32_t, TenonReason*) {
                                    *static_cast<float*>(out->data) =
                                        static_cast<float>(in->dims[0] * custom->options_size);
                                    return TENON_OK;
                                  }};
  std::string log;
  tenon_config_add_custom_operator(config.get(), &count);
  tenon_config_add_plugin(config.get(), FROZEN_PLUGIN);
  tenon_config_add_backend(config.get(), "frozen");
  tenon_config_set_log(
      config.get(),
      [](void* all, TenonLogLevel, const char* text) { *static_cast<std::string*>(all) += text; },
      &log);
  EXPECT_THAT(
      result_of({3}, {0, 0, 0},
                [&](auto x) { return add(TENON_OP_CUSTOM, TenonCustom{"Count", "ab", 2}, {x}); }),
      ElementsAre(6));
  EXPECT_EQ(log, "frozen: opened");
}

}  // namespace
}  // namespace tenon::test
