tenon_add_plugin(mock TEST_ONLY plugins/mock.cpp)
target_include_directories(tenon_plugin_mock PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(tenon_plugin_mock PRIVATE tenon_reference_kernels)

tenon_add_plugin(other_abi TEST_ONLY plugins/other_abi.cpp)
