tenon_add_plugin(mock TEST_ONLY plugins/mock.cpp)
target_include_directories(tenon_plugin_mock PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(tenon_plugin_mock PRIVATE tenon_reference_kernels)

tenon_add_plugin(other_abi TEST_ONLY plugins/other_abi.cpp)

tenon_add_plugin(accelerator TEST_ONLY plugins/accelerator.cpp)
tenon_plugin(accelerator STATIC plugins/accelerator.cpp)
foreach(target tenon_plugin_accelerator accelerator)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR})
  target_compile_options(${target} PRIVATE -O0)
endforeach()

# Its own folder's headers come before the SDK's.
tenon_add_plugin(frozen TEST_ONLY frozen/plugin.c)
target_include_directories(tenon_plugin_frozen BEFORE PRIVATE frozen)
target_compile_options(tenon_plugin_frozen PRIVATE -std=c99 -pedantic-errors)
