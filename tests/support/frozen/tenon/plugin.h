/* The plugin ABI. C99.
 *
 * A plugin is a shared library that exports tenon_plugin(). The host opens it as a backend, asks
 * which nodes it supports, and drives each partition that it assigns through create, setup and run.
 *
 * Structs lead with their size and only grow: TENON_HAS tells whether the other side's has a field.
 * No exception, C++ type or allocation's ownership crosses this boundary. Any thread may make any
 * call, and calls may overlap, except that one instance runs on one thread at a time.
 */
#ifndef TENON_PLUGIN_H
#define TENON_PLUGIN_H

#include <stddef.h>
#include <stdint.h>

#include <tenon/operators.h>

#ifdef __cplusplus
extern "C" {
#endif

enum {
  TENON_ABI_VERSION = 1,
  TENON_ABSENT = -1,    /* the tensor index of an optional input that is left out */
  TENON_ALIGNMENT = 64, /* of scratch and of cached weights */
  TENON_REASON_SIZE = 512
};

#define TENON_HAS(Struct, pointer, field) ((pointer)->size > offsetof(Struct, field))

/* The 4-bit types hold two elements a byte, the first in the low bits. They are only constants,
 * read as weights, by CONVERT, or by an operator that moves them. */
typedef enum TenonType {
  TENON_FLOAT32,
  TENON_FLOAT16,
  TENON_BFLOAT16,
  TENON_FLOAT64,
  TENON_INT4,
  TENON_INT8,
  TENON_INT16,
  TENON_INT32,
  TENON_INT64,
  TENON_UINT4,
  TENON_UINT8,
  TENON_UINT16,
  TENON_UINT32,
  TENON_UINT64,
  TENON_BOOL /* one byte, 0 or 1 */
} TenonType;

typedef enum TenonStatus { TENON_OK, TENON_REFUSED, TENON_FAILED } TenonStatus;

/* Filled with terminated UTF-8 text by a call that does not return TENON_OK. */
typedef struct TenonReason {
  char text[TENON_REASON_SIZE];
} TenonReason;

/* With one scale, per tensor. Otherwise, with block_size 0, one scale for each index of `axis`.
 * Otherwise the scales have the tensor's shape, with `axis` divided by block_size, rounded up. */
typedef struct TenonQuantization {
  uint32_t size;
  int32_t axis;
  int64_t block_size;
  int64_t count;
  const float* scales;        /* positive and finite */
  const int32_t* zero_points; /* `count` of them, each within the type's range */
} TenonQuantization;

typedef struct TenonTensor {
  uint32_t size;
  TenonType type;
  int32_t rank;
  int64_t dims[TENON_MAX_RANK];
  const char* name;
  const TenonQuantization* quantization; /* null if plain */
  /* 0 unless constant. Within a model, equal values mean equal bytes, whatever the input shapes. */
  uint64_t constant;
} TenonTensor;

typedef struct TenonNode {
  uint32_t size;
  TenonOp op;
  uint32_t revision; /* of the operator's definition, from 1; refuse one that you do not know */
  const char* name;
  int32_t input_count; /* optional inputs count, as TENON_ABSENT */
  int32_t output_count;
  const int32_t* inputs; /* indices into the graph's tensors */
  const int32_t* outputs;
  const void* attributes; /* the struct that operators.h names, or null */
  float clamp_min;        /* real bounds of the result */
  float clamp_max;
} TenonNode;

/* Validated, with nodes in dependency order, none of which has only empty outputs. A graph given
 * to create() lives as long as the program. Its inputs leave out constants. Its outputs are
 * distinct results of its nodes, and may feed other nodes too. */
typedef struct TenonGraph {
  uint32_t size;
  int32_t tensor_count;
  int32_t node_count;
  int32_t input_count;
  int32_t output_count;
  const TenonTensor* const* tensors;
  const TenonNode* const* nodes;
  const int32_t* inputs;
  const int32_t* outputs;
  void* host_data;
} TenonGraph;

typedef enum TenonLogLevel { TENON_LOG_DEBUG, TENON_LOG_INFO, TENON_LOG_WARNING } TenonLogLevel;

/* The host's services. They live until close(). */
typedef struct TenonHost {
  uint32_t size;
  int32_t thread_count;
  void* context;

  void (*log)(void* context, TenonLogLevel level, const char* text);

  /* Calls job(data, 0) on this thread and job(data, i), 0 < i < count, on such workers as are free,
   * and returns when every call that began has ended. Only the first call is certain, so a job may
   * wait for work that another has claimed but never for another to begin. Denormals are flushed on
   * every thread of a run. */
  void (*run_workers)(void* context, int32_t count, void (*job)(void* data, int32_t worker),
                      void* data);

  /* During create(): a constant's bytes, aligned for its type, or null on failure. The host may
   * have to compute them, so ask from within cached_weights() where you can. They stay until
   * release_constant(), or else until the program is destroyed. */
  const void* (*acquire_constant)(const TenonGraph* graph, int32_t tensor);
  void (*release_constant)(const TenonGraph* graph, int32_t tensor);

  /* During create(): `bytes` bytes of weights in the plugin's own format, shared by every session
   * and shape of the model, or null on failure. The first request for a key calls fill() on zeroed
   * memory. They stay at least until the program is destroyed. Each plugin has its own keys. */
  const void* (*cached_weights)(const TenonGraph* graph, const void* key, size_t key_size,
                                size_t bytes, TenonStatus (*fill)(void* data, void* weights),
                                void* data);

  /* During create(): as cached_weights(), for what the plugin must hold itself, such as weights in
   * a device's memory. The first request for a key calls make(), which gives null on failure.
   * dispose() follows the last program that asked for the object, and precedes close(). Each opened
   * backend has its own keys. `bytes` is roughly the object's size. */
  void* (*cached_object)(const TenonGraph* graph, const void* key, size_t key_size, size_t bytes,
                         void* (*make)(void* data), void (*dispose)(void* object), void* data);

  /* A cache on disk, for what is slow to compute. Each plugin has its own keys. A key must hold all
   * that the entry depends on, such as device, driver, source and the contents of any weights;
   * TenonTensor::constant means nothing in another process. An entry may vanish at any time, but
   * one that is found is exactly what was stored: load_cached() then calls read(), and otherwise
   * gives TENON_REFUSED. */
  TenonStatus (*load_cached)(void* context, const void* key, size_t key_size,
                             void (*read)(void* data, const void* bytes, size_t size), void* data);
  void (*store_cached)(void* context, const void* key, size_t key_size, const void* bytes,
                       size_t size);
} TenonHost;

typedef struct TenonOption {
  const char* key;
  const char* value;
} TenonOption;

typedef enum TenonBufferKind { TENON_BUFFER_HOST, TENON_BUFFER_DEVICE } TenonBufferKind;

/* A host buffer starts at (char*)handle + offset and is aligned for its type. It may be the
 * caller's own memory: nothing past its end may be touched. An output overlaps no other buffer.
 * A device buffer starts `offset` bytes into a handle of this backend's TenonMemory. */
typedef struct TenonBuffer {
  TenonBufferKind kind;
  void* handle;
  size_t offset;
} TenonBuffer;

/* A stretch of one worker's time in a profiled run, on CLOCK_MONOTONIC. */
typedef struct TenonSpan {
  uint32_t size;
  int32_t worker;
  const char* name;
  int64_t begin_ns;
  int64_t end_ns;
  int64_t multiply_accumulates; /* as the model writes them */
  int64_t bytes_moved;
} TenonSpan;

typedef struct TenonRun {
  uint32_t size;
  const TenonBuffer* inputs; /* in the order of the graph's */
  const TenonBuffer* outputs;
  /* Null unless the run is profiled. Any worker may call it; a plugin need not. */
  void (*record_span)(void* recorder, const TenonSpan* span);
  void* recorder;
} TenonRun;

typedef struct TenonSupport {
  uint32_t size;
  double seconds; /* an estimate of the node's time; leave it 0 to give none */
} TenonSupport;

/* What an opened backend says of itself. It comes zeroed, and its text must last until close(). */
typedef struct TenonProperties {
  uint32_t size;
  /* What a partition's run costs besides its nodes: once, and for each byte that goes in or out. */
  double partition_seconds;
  double byte_seconds;
  /* How far one node's result may be from the reference's: as a share of its largest value, where
   * 0 means that it computes in float32; and in steps of a quantised result. */
  double float_tolerance;
  int32_t code_tolerance;
  const char* device;                  /* the one in use */
  const char* const* devices;          /* all that it could use, and then a null */
  const char* const* custom_operators; /* those that custom_shapes() knows, and then a null */
} TenonProperties;

/* Receives the outputs of a custom operator, in order. */
typedef struct TenonShapes {
  uint32_t size;
  void* context;
  void (*add_output)(void* context, TenonType type, int32_t rank, const int64_t* dims);
} TenonShapes;

typedef struct TenonBackend TenonBackend;   /* an opened plugin */
typedef struct TenonProgram TenonProgram;   /* a compiled partition: immutable, shared */
typedef struct TenonInstance TenonInstance; /* a program bound to scratch */

/* Memory that stays on a device between runs. Copies start at a handle's first byte, and have
 * finished when they return, as runs have. A handle is never null, and `bytes` is never 0. */
typedef struct TenonMemory {
  uint32_t size;
  TenonStatus (*allocate)(TenonBackend* backend, size_t bytes, void** handle, TenonReason* reason);
  void (*deallocate)(TenonBackend* backend, void* handle);
  TenonStatus (*upload)(TenonBackend* backend, void* handle, const void* from, size_t bytes,
                        TenonReason* reason);
  TenonStatus (*download)(TenonBackend* backend, void* handle, void* to, size_t bytes,
                          TenonReason* reason);
} TenonMemory;

typedef struct TenonPlugin {
  uint32_t size;
  const char* name;

  /* TENON_REFUSED: this machine cannot use the plugin. TENON_FAILED: bad options, or a fault. */
  TenonStatus (*open)(const TenonHost* host, const TenonOption* options, int32_t option_count,
                      TenonBackend** backend, TenonReason* reason);
  void (*close)(TenonBackend* backend);

  TenonStatus (*supports)(TenonBackend* backend, const TenonGraph* graph, int32_t node,
                          TenonSupport* support, TenonReason* reason);

  /* After TENON_REFUSED the host plans these nodes again without this backend. */
  TenonStatus (*create)(TenonBackend* backend, const TenonGraph* partition, TenonProgram** program,
                        size_t* scratch_bytes, TenonReason* reason);
  void (*destroy)(TenonProgram* program);

  /* Partitions share scratch, so it holds nothing from one run to the next. */
  TenonStatus (*setup)(const TenonProgram* program, void* scratch, TenonInstance** instance,
                       TenonReason* reason);
  void (*release)(TenonInstance* instance);

  /* Allocates nothing. */
  TenonStatus (*run)(TenonInstance* instance, const TenonRun* run, TenonReason* reason);

  /* The rest may be null. */

  /* Called once, after open(). */
  void (*describe)(TenonBackend* backend, TenonProperties* properties);
  /* The shape rule of the custom operators that describe() names. The graph is one such node,
   * without outputs yet. Any backend may then claim the node. */
  TenonStatus (*custom_shapes)(TenonBackend* backend, const TenonGraph* graph,
                               const TenonShapes* shapes, TenonReason* reason);
  /* With this, each buffer of each run may be of either kind. Without it, all are the host's. */
  const TenonMemory* memory;
} TenonPlugin;

typedef const TenonPlugin* (*TenonPluginEntry)(uint32_t host_abi_version);

/* The plugin's table, or null if it cannot serve a host of this ABI version. */
__attribute__((visibility("default"))) const TenonPlugin* tenon_plugin(uint32_t host_abi_version);

#ifdef __cplusplus
}
#endif

#endif
