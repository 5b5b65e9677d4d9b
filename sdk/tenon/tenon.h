/* Tenon's C SDK. C99. It mirrors tenon.hpp, whose comments give the details.
 *
 * A call that fails gives null, -1 or TENON_FAILED, and tenon_last_error() says why. Objects keep
 * alive what they need, so they may be destroyed in any order; destroying null does nothing. Any
 * threads may share a runtime, model or session. A signature of null or "" is the default one. Text
 * and sizes that a call gives out belong to the object that it was asked of.
 */
#ifndef TENON_TENON_H
#define TENON_TENON_H

#include <tenon/plugin.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

typedef struct TenonConfig TenonConfig;
typedef struct TenonRuntime TenonRuntime;
typedef struct TenonModel TenonModel;
typedef struct TenonSession TenonSession;
typedef struct TenonTensors TenonTensors;
typedef struct TenonPlan TenonPlan;
typedef struct TenonBuilder TenonBuilder;

/* Dense, row-major elements that belong to someone else. */
typedef struct TenonView {
  TenonType type;
  int32_t rank;
  const int64_t* dims;
  void* data;
  const void* device; /* null in the host's memory; see tenon_tensors_allocate() */
} TenonView;

/* All that is known of a tensor but its elements. */
typedef struct TenonInfo {
  const char* name;
  TenonType type;
  int32_t rank;                   /* -1 if any shape fits */
  const int64_t* dims;            /* -1 for a free size */
  TenonQuantization quantization; /* its count is 0 if plain */
} TenonInfo;

const char* tenon_version(void);
/* Of this thread's last failure, and valid until its next. */
const char* tenon_last_error(void);

/* Configs. Each `add` and `override` appends to an order of preference. */

TenonConfig* tenon_config_create(void);
void tenon_config_destroy(TenonConfig* config);
/* Reads a TOML file. What is set already beats it. */
TenonStatus tenon_config_load(TenonConfig* config, const char* path);
TenonStatus tenon_config_add_backend(TenonConfig* config, const char* name);
TenonStatus tenon_config_add_plugin(TenonConfig* config, const char* path);
TenonStatus tenon_config_add_static_plugin(TenonConfig* config, TenonPluginEntry entry);
TenonStatus tenon_config_override_operator(TenonConfig* config, const char* op,
                                           const char* backend);
TenonStatus tenon_config_override_node(TenonConfig* config, const char* node, const char* backend);
TenonStatus tenon_config_set_option(TenonConfig* config, const char* backend, const char* key,
                                    const char* value);
TenonStatus tenon_config_set_threads(TenonConfig* config, int32_t threads);
TenonStatus tenon_config_set_cheapest(TenonConfig* config, int32_t cheapest);
/* A folder of null means the default one, and "" no cache. */
TenonStatus tenon_config_set_cache(TenonConfig* config, const char* folder, uint64_t bytes);
TenonStatus tenon_config_set_log(TenonConfig* config,
                                 void (*log)(void* data, TenonLogLevel level, const char* text),
                                 void* data);

/* An absent input has rank -1 in `shapes`, and no data in `run`, which may be null. */
typedef struct TenonCustomOperator {
  const char* name;
  TenonStatus (*shapes)(void* data, const TenonCustom* custom, const TenonInfo* inputs,
                        int32_t input_count, const TenonShapes* outputs, TenonReason* reason);
  TenonStatus (*run)(void* data, const TenonCustom* custom, const TenonView* inputs,
                     int32_t input_count, const TenonView* outputs, int32_t output_count,
                     TenonReason* reason);
  void* data;
} TenonCustomOperator;
TenonStatus tenon_config_add_custom_operator(TenonConfig* config, const TenonCustomOperator* op);

/* Runtimes. `config` may be null. */

TenonRuntime* tenon_runtime_create(const TenonConfig* config);
void tenon_runtime_destroy(TenonRuntime* runtime);

/* Models. */

TenonModel* tenon_model_load(const char* path);
/* Copies the bytes. */
TenonModel* tenon_model_from_bytes(const void* bytes, size_t size);
void tenon_model_destroy(TenonModel* model);
int32_t tenon_model_signature_count(const TenonModel* model);
const char* tenon_model_signature(const TenonModel* model, int32_t index);
/* A value may be any bytes, and is followed by a zero. `size` may be null. */
const char* tenon_model_metadata(const TenonModel* model, const char* key, size_t* size);

/* Lists of tensors, for a run's outputs. One thread at a time may use each. */

TenonTensors* tenon_tensors_create(void);
void tenon_tensors_destroy(TenonTensors* tensors);
/* Appends the caller's own memory, which is not copied. */
TenonStatus tenon_tensors_bind(TenonTensors* tensors, const TenonView* view);
/* Appends a new tensor in a backend's own memory. */
TenonStatus tenon_tensors_allocate(TenonTensors* tensors, const TenonRuntime* runtime,
                                   const char* backend, TenonType type, int32_t rank,
                                   const int64_t* dims);
int32_t tenon_tensors_count(const TenonTensors* tensors);
/* The view is valid until the list next changes. */
TenonStatus tenon_tensors_get(const TenonTensors* tensors, int32_t index, TenonView* view);
/* Either side may be on a device. */
TenonStatus tenon_copy(const TenonView* to, const TenonView* from);

/* Sessions. */

TenonSession* tenon_session_create(const TenonRuntime* runtime, const TenonModel* model);
void tenon_session_destroy(TenonSession* session);
int32_t tenon_session_input_count(const TenonSession* session, const char* signature);
int32_t tenon_session_output_count(const TenonSession* session, const char* signature);
TenonStatus tenon_session_input(const TenonSession* session, const char* signature, int32_t index,
                                TenonInfo* info);
TenonStatus tenon_session_output(const TenonSession* session, const char* signature, int32_t index,
                                 TenonInfo* info);
/* Writes in place into each of `outputs` that has the right type and shape, and replaces the rest.
 */
TenonStatus tenon_session_run(const TenonSession* session, const char* signature,
                              const TenonView* inputs, int32_t input_count, TenonTensors* outputs);
/* Fails unless every output can be written in place. */
TenonStatus tenon_session_run_into(const TenonSession* session, const char* signature,
                                   const TenonView* inputs, int32_t input_count,
                                   const TenonTensors* outputs);
TenonStatus tenon_session_reset_state(const TenonSession* session);
TenonStatus tenon_session_release_memory(const TenonSession* session);

/* Plans. */

typedef struct TenonPlannedNode {
  const char* name;
  const char* op;
  const char* backend;
  int32_t partition;
} TenonPlannedNode;

/* Reads only the inputs' shapes. */
TenonPlan* tenon_session_prepare(const TenonSession* session, const char* signature,
                                 const TenonView* inputs, int32_t input_count);
void tenon_plan_destroy(TenonPlan* plan);
int32_t tenon_plan_node_count(const TenonPlan* plan);
TenonStatus tenon_plan_node(const TenonPlan* plan, int32_t index, TenonPlannedNode* node);
/* Why the backend did not take the node, or "". */
const char* tenon_plan_refusal(const TenonPlan* plan, int32_t index, const char* backend);

/* Graphs in code.
 *
 * A body is called for each new set of input shapes, from any thread, and fills in `outputs`. After
 * one of its calls on the builder fails the others do nothing, and the run reports that failure, so
 * a body need check only the calls that fill in a struct. */

typedef int32_t TenonValue; /* a tensor of the graph being built, or TENON_ABSENT */
typedef TenonStatus (*TenonBody)(void* data, TenonBuilder* builder, const TenonValue* inputs,
                                 TenonValue* outputs);

/* `data` must outlive the model and its sessions. */
TenonModel* tenon_model_build(const TenonInfo* inputs, int32_t input_count,
                              const char* const* output_names, int32_t output_count, TenonBody body,
                              void* data);

/* A node as operators.h defines it, except that BINARY and SELECT broadcast as numpy does. */
typedef struct TenonOperation {
  TenonOp op;
  const void* attributes; /* a convolution takes its window's size from the weights */
  const TenonValue* inputs;
  int32_t input_count; /* optional ones at the end may be left out */
  /* May be null. RESHAPE, SLICE and BROADCAST take their shape from it. CONVERT and the arithmetic
   * operators take their type and quantisation from it, and otherwise from their first input. */
  const TenonInfo* result;
  const float* clamp; /* null, or the least and greatest result */
  const char* name;   /* null for one such as "conv_3" */
} TenonOperation;

/* Gives the node's first output. */
TenonValue tenon_builder_add(TenonBuilder* builder, const TenonOperation* operation);
/* Any output of the node added last. */
TenonValue tenon_builder_result(TenonBuilder* builder, int32_t index);
/* Copies the elements. */
TenonValue tenon_builder_constant(TenonBuilder* builder, const TenonInfo* info,
                                  const void* elements);
/* The value's type and shape, which stay valid until the body returns. */
TenonStatus tenon_builder_info(TenonBuilder* builder, TenonValue value, TenonInfo* info);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
