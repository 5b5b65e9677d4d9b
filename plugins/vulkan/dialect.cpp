#include "plugins/vulkan/dialect.hpp"

#include <fmt/core.h>

namespace tenon::vulkan {
namespace {

using gpu::KernelSource;

constexpr std::string_view kHalfStores = "#extension GL_EXT_shader_16bit_storage : require\n";

// NVIDIA's driver numbers a thread's elements row by row. The matrix probe checks that.
constexpr std::string_view kMatrices = R"(
#extension GL_NV_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_shader_subgroup_basic : require
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
#define Fragment fcoopmatNV<32, gl_ScopeSubgroup, 16, 8>
#define zero_fragment() Fragment(0.0f)
vec4 fragment_sums(Fragment f) { return vec4(f[0], f[1], f[2], f[3]); }
#define SET_PAIR(m, i, bits) m[i] = unpackFloat2x16(uint(bits)).x; m[i + 1] = unpackFloat2x16(uint(bits)).y
Fragment multiply_matrices(ivec4 a, int b0, int b1, Fragment sums) {
  fcoopmatNV<16, gl_ScopeSubgroup, 16, 16> left;
  fcoopmatNV<16, gl_ScopeSubgroup, 16, 8> right;
  SET_PAIR(left, 0, a.x); SET_PAIR(left, 2, a.z); SET_PAIR(left, 4, a.y); SET_PAIR(left, 6, a.w);
  SET_PAIR(right, 0, b0); SET_PAIR(right, 2, b1);
  return coopMatMulAddNV(left, right, sums);
}
)";

constexpr std::string_view kDialect = R"(
#define BOUND
#define BIND
#define PRECISE precise
#define UNROLL [[unroll]]
#define BARRIER() barrier()
#define LOAD(b, i) LOAD_##b(i)
#define LOAD4(b, q) LOAD4_##b(q)
#define STORE(b, i, v) STORE_##b(i, v)
#define STORE4(b, q, v) STORE4_##b(q, v)
#define INFINITY uintBitsToFloat(0x7F800000u)
#define NAN uintBitsToFloat(0x7FC00000u)
#define float4 vec4
#define int4 ivec4
#define make4 vec4
#define make_int4 ivec4
#define to_float float
#define to_int int
#define to_float4 vec4
#define to_int4 ivec4
#define as_float intBitsToFloat
#define as_int floatBitsToInt
#define fabs abs
#define rint roundEven
#define rsqrt inversesqrt
#define atan2 atan
#define ARRAY(type, name, count) inout type name[count]
#define LOAD_OCTET(b, o) LOAD_OCTET_##b(o)
#define pack_halves(a, b) int(packHalf2x16(vec2(a, b)))
#define low_half(bits) unpackHalf2x16(uint(bits)).x
int high_product(int a, int b) {
  uint high, low;
  umulExtended(uint(a), uint(b), high, low);
  return int(high);
}
)";

// How a binding is read or written: as an array of `type`, by a function in which {0} stands for
// the binding's name.
struct Access {
  std::string_view type;
  std::string_view array;
  std::string_view function;
};

constexpr Access kLoad{"float", "elements", "float LOAD_{0}(int i) {{ return elements_{0}[i]; }}"};
constexpr Access kLoad4{"vec4", "quads", "vec4 LOAD4_{0}(int q) {{ return quads_{0}[q]; }}"};
constexpr Access kStore{"float", "elements",
                        "void STORE_{0}(int i, float v) {{ elements_{0}[i] = v; }}"};
constexpr Access kStore4{"vec4", "quads", "void STORE4_{0}(int q, vec4 v) {{ quads_{0}[q] = v; }}"};
constexpr Access kLoadHalf{"uint", "pairs", R"(float LOAD_{0}(int i) {{
  return unpackHalf2x16(pairs_{0}[i >> 1] >> (16 * (i & 1))).x;
}})"};
constexpr Access kLoadHalf4{"uvec2", "quads", R"(vec4 LOAD4_{0}(int q) {{
  uvec2 pairs = quads_{0}[q];
  return vec4(unpackHalf2x16(pairs.x), unpackHalf2x16(pairs.y));
}})"};
constexpr Access kLoadOctet{"ivec4", "octets",
                            "ivec4 LOAD_OCTET_{0}(int o) {{ return octets_{0}[o]; }}"};
constexpr Access kStoreHalf{"float16_t", "elements",
                            "void STORE_{0}(int i, float v) {{ elements_{0}[i] = float16_t(v); }}"};
constexpr Access kStoreHalf4{"uvec2", "quads", R"(void STORE4_{0}(int q, vec4 v) {{
  quads_{0}[q] = uvec2(packHalf2x16(v.xy), packHalf2x16(v.zw));
}})"};

constexpr std::string_view kTexels = R"(
layout(binding = {1}) uniform usamplerBuffer texels_{0};
vec4 LOAD4_{0}(int q) {{ return uintBitsToFloat(texelFetch(texels_{0}, q)); }}
float LOAD_{0}(int i) {{
  vec4 v = LOAD4_{0}(i >> 2);
  vec2 pair = mix(v.xy, v.zw, bvec2((i & 2) != 0));
  return mix(pair.x, pair.y, (i & 1) != 0);
}}
)";

constexpr std::string_view kEntryPoint = R"(
void main() {
  int group = int(gl_WorkGroupID.y * gl_NumWorkGroups.x + gl_WorkGroupID.x);
  if (group < p.work_groups) run(group, int(gl_LocalInvocationID.x));
}
)";

std::string declare(const KernelSource::Binding& binding, size_t number, const Access& access) {
  return fmt::format(
             "layout(std430, binding = {0}) restrict {1} buffer Block_{2}_{3} "
             "{{ {4} {2}_{3}[]; }};\n",
             number, binding.written ? "writeonly" : "readonly", access.array, binding.name,
             access.type) +
         fmt::format(fmt::runtime(access.function), binding.name) + "\n";
}

std::string declare(const KernelSource::Binding& binding, size_t number, bool stores_halves) {
  const auto with = [&](const Access& access) { return declare(binding, number, access); };
  if (binding.storage == gpu::Storage::kFloat) {
    return binding.written ? with(kStore) + with(kStore4) : with(kLoad) + with(kLoad4);
  }
  if (!binding.written) return with(kLoadHalf) + with(kLoadHalf4) + with(kLoadOctet);
  return (stores_halves ? with(kStoreHalf) : "") + with(kStoreHalf4);
}

}  // namespace

Interface::Interface(const KernelSource& source, const Adapter& adapter) {
  const VkPhysicalDeviceLimits& limits = adapter.properties.limits;
  // lavapipe fetches texels for all its lanes at once, but a storage buffer's words one by one.
  const bool prefers_texels =
      adapter.traits.software && limits.maxTexelBufferElements >= limits.maxStorageBufferRange / 16;
  for (const KernelSource::Binding& binding : source.bindings) {
    const bool reads_floats = !binding.written && binding.storage == gpu::Storage::kFloat;
    descriptors.push_back(prefers_texels && reads_floats ? VK_DESCRIPTOR_TYPE_UNIFORM_TEXEL_BUFFER
                                                         : VK_DESCRIPTOR_TYPE_STORAGE_BUFFER);
  }
  const size_t parameter_bytes = (source.parameters.size() + 1) * sizeof(uint32_t);
  if (parameter_bytes <= limits.maxPushConstantsSize) {
    pushed_bytes = parameter_bytes;
  } else {
    descriptors.push_back(VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER);
  }
}

std::string glsl(const KernelSource& source, const gpu::DeviceTraits& traits,
                 const Interface& interface) {
  std::string text = "#version 450\n#extension GL_EXT_control_flow_attributes : require\n";
  if (traits.stores_halves) text += kHalfStores;
  if (source.cooperative_matrices) text += kMatrices;
  text += kDialect;
  text += fmt::format("#define THREADS {}\nlayout(local_size_x = THREADS) in;\n", source.threads);

  text += interface.pushed_bytes != 0
              ? "layout(push_constant)"
              : fmt::format("layout(std140, binding = {})", source.bindings.size());
  text += " uniform Parameters { ";
  for (const KernelSource::Parameter& parameter : source.parameters) {
    text += fmt::format("{} {}; ", parameter.real ? "float" : "int", parameter.name);
  }
  text += "int work_groups; } p;\n";

  for (size_t i = 0; i < source.bindings.size(); ++i) {
    text += interface.descriptors[i] == VK_DESCRIPTOR_TYPE_UNIFORM_TEXEL_BUFFER
                ? fmt::format(kTexels, source.bindings[i].name, i)
                : declare(source.bindings[i], i, traits.stores_halves);
  }
  for (const KernelSource::SharedArray& array : source.shared) {
    text += fmt::format("shared {} {}[{}];\n", array.type, array.name, array.count);
  }
  return text.append(source.text).append(kEntryPoint);
}

}  // namespace tenon::vulkan
