#include "tests/support/plugins/mock.hpp"

#include <string>
#include <string_view>

extern "C" const TenonPlugin* tenon_reference_plugin(uint32_t host_abi_version);

namespace tenon::test {
namespace {

const TenonPlugin& reference() { return *tenon_reference_plugin(TENON_ABI_VERSION); }

// Each of the mock's handles is one of these, around the reference's.
template <class Handle>
struct Wrapped {
  MockHooks* hooks;
  Handle* inner;
};

template <class Handle>
const Wrapped<Handle>& unwrap(const Handle* handle) {
  return *reinterpret_cast<const Wrapped<Handle>*>(handle);
}

template <class Handle>
TenonStatus wrap(TenonStatus status, MockHooks* hooks, Handle** handle) {
  if (status == TENON_OK) *handle = reinterpret_cast<Handle*>(new Wrapped<Handle>{hooks, *handle});
  return status;
}

template <class Hook, class... Arguments>
TenonStatus call(const Hook& hook, TenonReason* reason, const Arguments&... arguments) {
  return hook ? plugin::detail::guarded(reason, [&] { hook(arguments...); }) : TENON_OK;
}

TenonStatus open(const TenonHost* host, const TenonOption* options, int32_t count,
                 TenonBackend** backend, TenonReason* reason) {
  static MockHooks no_hooks;
  MockHooks* hooks = &no_hooks;
  if (count > 0 && std::string_view(options->key) == "hooks") {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    hooks = reinterpret_cast<MockHooks*>(std::stoull(options->value));
    ++options;
    --count;
  }
  hooks->host = host;
  if (const TenonStatus status = call(hooks->open, reason)) return status;
  return wrap(reference().open(host, options, count, backend, reason), hooks, backend);
}

void close(TenonBackend* backend) {
  reference().close(unwrap(backend).inner);
  delete &unwrap(backend);
}

TenonStatus supports(TenonBackend* backend, const TenonGraph* graph, int32_t node,
                     TenonSupport* /*support*/, TenonReason* reason) {
  return call(unwrap(backend).hooks->supports, reason, plugin::Node(*graph, node));
}

TenonStatus create(TenonBackend* backend, const TenonGraph* partition, TenonProgram** program,
                   size_t* scratch_bytes, TenonReason* reason) {
  const auto [hooks, inner] = unwrap(backend);
  TenonStatus status = call(hooks->create, reason, plugin::Graph(*hooks->host, *partition));
  if (status == TENON_OK)
    status = reference().create(inner, partition, program, scratch_bytes, reason);
  if (status == TENON_OK) {
    ++hooks->programs_created;
    ++hooks->programs_alive;
  }
  return wrap(status, hooks, program);
}

void destroy(TenonProgram* program) {
  --unwrap(program).hooks->programs_alive;
  reference().destroy(unwrap(program).inner);
  delete &unwrap(program);
}

TenonStatus setup(const TenonProgram* program, void* scratch, TenonInstance** instance,
                  TenonReason* reason) {
  const auto [hooks, inner] = unwrap(program);
  TenonStatus status = call(hooks->setup, reason);
  if (status == TENON_OK) status = reference().setup(inner, scratch, instance, reason);
  if (status == TENON_OK) ++hooks->instances_alive;
  return wrap(status, hooks, instance);
}

void release(TenonInstance* instance) {
  --unwrap(instance).hooks->instances_alive;
  reference().release(unwrap(instance).inner);
  delete &unwrap(instance);
}

TenonStatus run(TenonInstance* instance, const TenonRun* run, TenonReason* reason) {
  const auto [hooks, inner] = unwrap(instance);
  if (const TenonStatus status = call(hooks->run, reason, *run)) return status;
  TenonRun passed_on = *run;
  if (!hooks->records_spans) passed_on.record_span = nullptr;
  return reference().run(inner, &passed_on, reason);
}

constexpr TenonPlugin kTable{sizeof kTable, "mock",  open,  close,   supports,
                             create,        destroy, setup, release, run};

}  // namespace
}  // namespace tenon::test

const TenonPlugin* tenon_plugin(uint32_t /*host_abi_version*/) { return &tenon::test::kTable; }
