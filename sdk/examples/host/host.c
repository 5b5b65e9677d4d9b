/* host_c MODEL [CONFIG.toml]
 *
 * Runs a model that has one float32 input and one float32 output, and prints the result. */
#include <stdio.h>
#include <stdlib.h>

#include <tenon/tenon.h>

static void check(int succeeded) {
  if (succeeded) return;
  (void)fprintf(stderr, "%s\n", tenon_last_error());
  exit(1);
}

static size_t element_count(const TenonView* view) {
  size_t count = 1;
  for (int32_t axis = 0; axis < view->rank; ++axis) count *= (size_t)view->dims[axis];
  return count;
}

static TenonSession* open_session(const char* model_path, const char* config_path) {
  TenonConfig* config = tenon_config_create();
  if (config_path != NULL) check(tenon_config_load(config, config_path) == TENON_OK);
  TenonRuntime* runtime = tenon_runtime_create(config);
  check(runtime != NULL);
  TenonModel* model = tenon_model_load(model_path);
  check(model != NULL);
  TenonSession* session = tenon_session_create(runtime, model);
  check(session != NULL);
  tenon_model_destroy(model);
  tenon_runtime_destroy(runtime);
  tenon_config_destroy(config);
  return session;
}

int main(int argc, char** argv) {
  if (argc < 2) {
    (void)fputs("usage: host_c MODEL [CONFIG.toml]\n", stderr);
    return 2;
  }
  TenonSession* session = open_session(argv[1], argv[2]);

  TenonInfo info;
  check(tenon_session_input(session, NULL, 0, &info) == TENON_OK);
  int64_t dims[TENON_MAX_RANK];
  for (int32_t axis = 0; axis < info.rank; ++axis)
    dims[axis] = info.dims[axis] < 0 ? 1 : info.dims[axis];
  TenonView input = {.type = TENON_FLOAT32, .rank = info.rank, .dims = dims};
  float* pixels = input.data = calloc(element_count(&input), sizeof(float));
  check(pixels != NULL);
  for (size_t i = 0; i < element_count(&input); ++i) pixels[i] = (float)(i % 7) / 7;

  TenonTensors* outputs = tenon_tensors_create();
  TenonView output;
  check(tenon_session_run(session, NULL, &input, 1, outputs) == TENON_OK);
  check(tenon_tensors_get(outputs, 0, &output) == TENON_OK);
  for (size_t i = 0; i < element_count(&output); ++i)
    printf("%g\n", ((const float*)output.data)[i]);

  tenon_tensors_destroy(outputs);
  tenon_session_destroy(session);
  free(pixels);
  return 0;
}
