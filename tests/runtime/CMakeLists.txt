tenon_add_test(runtime accelerator)
add_dependencies(runtime_test tenon_plugins tenon_plugin_frozen tenon_plugin_mock
                 tenon_plugin_other_abi)
target_compile_definitions(runtime_test PRIVATE
  FROZEN_PLUGIN="$<TARGET_FILE:tenon_plugin_frozen>"
  MOCK_PLUGIN="$<TARGET_FILE:tenon_plugin_mock>"
  OTHER_ABI_PLUGIN="$<TARGET_FILE:tenon_plugin_other_abi>"
  CORE_LIBRARY="$<TARGET_FILE:tenon>")

# These are hidden in the library, and tested on their own.
set(core ${PROJECT_SOURCE_DIR}/core)
target_sources(runtime_test PRIVATE ${core}/planner/arena.cpp ${core}/planner/cheapest.cpp
               ${core}/planner/partitions.cpp ${core}/runtime/cpu_limits.cpp ${core}/runtime/worker_pool.cpp)
