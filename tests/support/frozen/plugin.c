/* A C99 plugin, built against the copy of ABI version 1 beside it, which must never change. It adds
 * float32 tensors of one shape, and brings the custom operator "frozen.Twice". */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <tenon/plugin.h>

struct TenonBackend {
  const TenonHost* host;
};

/* One node, whose operands are each a run's input or a constant. */
struct TenonProgram {
  size_t count;
  int32_t inputs[2];
  const float* constants[2];
};

struct TenonInstance {
  const TenonProgram* program;
};

static TenonStatus refuse(TenonReason* reason, const char* text) {
  (void)snprintf(reason->text, sizeof reason->text, "%s", text);
  return TENON_REFUSED;
}

static size_t count_of(const TenonTensor* tensor) {
  size_t count = 1;
  for (int32_t axis = 0; axis < tensor->rank; ++axis) count *= (size_t)tensor->dims[axis];
  return count;
}

static const TenonTensor* operand(const TenonGraph* graph, const TenonNode* node, int32_t i) {
  return graph->tensors[node->inputs[node->op == TENON_OP_CUSTOM ? 0 : i]];
}

static TenonStatus open_backend(const TenonHost* host, const TenonOption* options,
                                int32_t option_count, TenonBackend** backend, TenonReason* reason) {
  if (option_count != 0) return refuse(reason, options[0].key);
  *backend = malloc(sizeof **backend);
  if (*backend == NULL) return refuse(reason, "out of memory");
  (*backend)->host = host;
  host->log(host->context, TENON_LOG_INFO, "opened");
  return TENON_OK;
}

static void close_backend(TenonBackend* backend) { free(backend); }

static TenonStatus supports(TenonBackend* backend, const TenonGraph* graph, int32_t index,
                            TenonSupport* support, TenonReason* reason) {
  const TenonNode* node = graph->nodes[index];
  const int adds = node->op == TENON_OP_BINARY &&
                   ((const TenonBinary*)node->attributes)->kind == TENON_BINARY_ADD;
  const int doubles = node->op == TENON_OP_CUSTOM &&
                      strcmp(((const TenonCustom*)node->attributes)->name, "frozen.Twice") == 0;
  (void)backend;
  if (node->revision != 1 || !(adds || doubles)) return refuse(reason, "it only adds");
  const size_t count = count_of(graph->tensors[node->outputs[0]]);
  for (int32_t i = 0; i < 2; ++i) {
    const TenonTensor* input = operand(graph, node, i);
    if (input->type != TENON_FLOAT32 || count_of(input) != count)
      return refuse(reason, "not float32 of one shape");
  }
  if (node->clamp_min > -1e38F || node->clamp_max < 1e38F)
    return refuse(reason, "it does not clamp");
  support->seconds = 0.25;
  return TENON_OK;
}

static TenonStatus create(TenonBackend* backend, const TenonGraph* graph, TenonProgram** program,
                          size_t* scratch_bytes, TenonReason* reason) {
  if (graph->node_count != 1) return refuse(reason, "one node at a time");
  const TenonNode* node = graph->nodes[0];
  TenonProgram made = {count_of(graph->tensors[node->outputs[0]]), {0, 0}, {NULL, NULL}};
  for (int32_t i = 0; i < 2; ++i) {
    const TenonTensor* input = operand(graph, node, i);
    if (input->constant != 0) {
      made.constants[i] =
          backend->host->acquire_constant(graph, node->inputs[i % node->input_count]);
      if (made.constants[i] == NULL) return refuse(reason, "no constant");
    } else {
      while (graph->tensors[graph->inputs[made.inputs[i]]] != input) ++made.inputs[i];
    }
  }
  *program = malloc(sizeof made);
  if (*program == NULL) return refuse(reason, "out of memory");
  **program = made;
  *scratch_bytes = 0;
  return TENON_OK;
}

static void destroy(TenonProgram* program) { free(program); }

static TenonStatus setup(const TenonProgram* program, void* scratch, TenonInstance** instance,
                         TenonReason* reason) {
  (void)scratch;
  *instance = malloc(sizeof **instance);
  if (*instance == NULL) return refuse(reason, "out of memory");
  (*instance)->program = program;
  return TENON_OK;
}

static void release(TenonInstance* instance) { free(instance); }

static float* elements(const TenonBuffer* buffer) {
  return (float*)((char*)buffer->handle + buffer->offset);
}

static TenonStatus run(TenonInstance* instance, const TenonRun* call, TenonReason* reason) {
  const TenonProgram* program = instance->program;
  const float* terms[2];
  (void)reason;
  for (int i = 0; i < 2; ++i) {
    terms[i] =
        program->constants[i] ? program->constants[i] : elements(&call->inputs[program->inputs[i]]);
  }
  for (size_t i = 0; i < program->count; ++i)
    elements(call->outputs)[i] = terms[0][i] + terms[1][i];
  return TENON_OK;
}

static void describe(TenonBackend* backend, TenonProperties* properties) {
  static const char* const kOperators[] = {"frozen.Twice", NULL};
  (void)backend;
  properties->partition_seconds = 0.5;
  properties->device = "ice";
  properties->custom_operators = kOperators;
}

static TenonStatus custom_shapes(TenonBackend* backend, const TenonGraph* graph,
                                 const TenonShapes* shapes, TenonReason* reason) {
  const TenonTensor* input = operand(graph, graph->nodes[0], 0);
  (void)backend;
  (void)reason;
  shapes->add_output(shapes->context, input->type, input->rank, input->dims);
  return TENON_OK;
}

const TenonPlugin* tenon_plugin(uint32_t host_abi_version) {
  static const TenonPlugin kTable = {
      sizeof kTable, "frozen", open_backend, close_backend, supports,      create, destroy,
      setup,         release,  run,          describe,      custom_shapes, NULL};
  return host_abi_version == TENON_ABI_VERSION ? &kTable : NULL;
}
