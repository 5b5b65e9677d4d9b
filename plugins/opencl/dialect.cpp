#include "plugins/opencl/dialect.hpp"

#include <fmt/core.h>

namespace tenon::opencl {
namespace {

using gpu::KernelSource;

constexpr std::string_view kDialect = R"(
#pragma OPENCL FP_CONTRACT OFF
#define PRECISE
#define UNROLL _Pragma("unroll")
#define BARRIER() barrier(CLK_LOCAL_MEM_FENCE)
#define LOAD(b, i) LOAD_##b(i)
#define LOAD4(b, q) LOAD4_##b(q)
#define STORE(b, i, v) STORE_##b(i, v)
#define STORE4(b, q, v) STORE4_##b(q, v)
#define make4(a, b, c, d) ((float4)(a, b, c, d))
#define make_int4(a, b, c, d) ((int4)(a, b, c, d))
#define to_float(i) ((float)(i))
#define to_int(f) ((int)(f))
#define to_float4(i) convert_float4(i)
#define to_int4(f) convert_int4(f)
#define high_product(a, b) ((int)mul_hi((uint)(a), (uint)(b)))
#define ARRAY(type, name, count) type* name
int pack_halves(float a, float b) {
  int bits;
  vstorea_half2_rte((float2)(a, b), 0, (half*)&bits);
  return bits;
}
float low_half(int bits) { return vload_half(0, (const half*)&bits); }
#define LOAD_OCTET(b, o) ((global const int4*)bound_##b)[o]
)";

// NVIDIA's compiler takes inline PTX.
constexpr std::string_view kMatrices = R"(
#define Fragment float4
#define zero_fragment() ((float4)(0.0f))
#define fragment_sums(f) (f)
float4 multiply_matrices(int4 a, int b0, int b1, float4 sums) {
  float x = sums.x, y = sums.y, z = sums.z, w = sums.w;
  asm volatile("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 "
               "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
               : "+f"(x), "+f"(y), "+f"(z), "+f"(w)
               : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b0), "r"(b1));
  return (float4)(x, y, z, w);
}
)";

constexpr std::string_view kFloatAccess = R"(
#define LOAD_{0}(i) bound_{0}[i]
#define LOAD4_{0}(q) ((global const float4*)bound_{0})[q]
#define STORE_{0}(i, v) bound_{0}[i] = (v)
#define STORE4_{0}(q, v) ((global float4*)bound_{0})[q] = (v)
)";

// These need no extension.
constexpr std::string_view kHalfAccess = R"(
#define LOAD_{0}(i) vload_half(i, bound_{0})
#define LOAD4_{0}(q) vloada_half4(q, bound_{0})
#define STORE_{0}(i, v) vstore_half_rte(v, i, bound_{0})
#define STORE4_{0}(q, v) vstorea_half4_rte(v, q, bound_{0})
)";

constexpr std::string_view kProgram = R"({dialect}{matrices}{access}
#define THREADS {threads}
typedef struct {{ {fields}}} Parameters;
#define BOUND {pointers}{shared_pointers}const Parameters p,
#define BIND {names}p,
{text}
kernel __attribute__((reqd_work_group_size(THREADS, 1, 1)))
void {entry}({arguments}const Parameters p) {{
{prologue}  run(BIND (int)get_group_id(0), (int)get_local_id(0));
}}
)";

}  // namespace

std::string opencl_c(const KernelSource& source) {
  std::string access;
  std::string fields;
  std::string arguments;
  std::string pointers;
  std::string shared_pointers;
  std::string names;
  std::string prologue;
  for (const KernelSource::Parameter& parameter : source.parameters) {
    fields += fmt::format("{} {}; ", parameter.real ? "float" : "int", parameter.name);
  }
  for (const KernelSource::SharedArray& array : source.shared) {
    shared_pointers += fmt::format("local {}* {}, ", array.type, array.name);
    prologue += fmt::format("  local {} {}[{}];\n", array.type, array.name, array.count);
  }
  for (const auto& [name, storage, written] : source.bindings) {
    const bool halves = storage == gpu::Storage::kHalf;
    access += fmt::format(fmt::runtime(halves ? kHalfAccess : kFloatAccess), name);
    fields += fmt::format("uint start_of_{}; ", name);
    const std::string pointer =
        fmt::format("global {}{}*", written ? "" : "const ", halves ? "half" : "float");
    pointers += fmt::format("{} bound_{}, ", pointer, name);
    // Only the entry point says restrict: Oclgrind cannot run what inlining it gives.
    arguments += fmt::format("{} restrict bound_{}, ", pointer, name);
    names += fmt::format("bound_{}, ", name);
    prologue += fmt::format("  bound_{0} += (size_t)p.start_of_{0} * {1};\n", name,
                            gpu::kRangeAlignment / gpu::element_bytes(storage));
  }
  for (const KernelSource::SharedArray& array : source.shared) names += array.name + ", ";

  using fmt::arg;
  return fmt::format(
      fmt::runtime(kProgram), arg("dialect", kDialect), arg("access", access),
      arg("matrices", source.cooperative_matrices ? kMatrices : ""), arg("threads", source.threads),
      arg("fields", fields), arg("arguments", arguments), arg("pointers", pointers),
      arg("shared_pointers", shared_pointers), arg("names", names), arg("text", source.text),
      arg("prologue", prologue), arg("entry", source.name + kEntrySuffix));
}

}  // namespace tenon::opencl
