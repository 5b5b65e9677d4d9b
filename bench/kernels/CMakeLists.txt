if(NOT TARGET tenon_plugin_cpu_x86)
  return()
endif()

find_package(benchmark REQUIRED)
get_target_property(kernels tenon_plugin_cpu_x86 LINK_LIBRARIES)
add_executable(kernel_benchmark benchmark.cpp ${PROJECT_SOURCE_DIR}/plugins/cpu_x86/instruction_sets.cpp)
target_link_libraries(kernel_benchmark PRIVATE ${kernels} benchmark::benchmark)

# Each benchmark checks its result, so one pass of each is a test of the program.
add_test(NAME kernel_benchmark COMMAND kernel_benchmark --benchmark_min_time=0)
