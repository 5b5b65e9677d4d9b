# For the Python tests of check-plugin, compare and tune.
foreach(name faulty faulty_twin)
  tenon_add_plugin(${name} TEST_ONLY faulty.cpp)
  target_compile_definitions(tenon_plugin_${name} PRIVATE PLUGIN_NAME="${name}")
  target_link_libraries(tenon_plugin_${name} PRIVATE tenon_reference_kernels)
endforeach()
