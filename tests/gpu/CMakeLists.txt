tenon_add_test(gpu tenon_conformance)
get_target_property(sources gpu_test SOURCES)
list(FILTER sources EXCLUDE REGEX "/faults/")
list(APPEND sources ${PROJECT_SOURCE_DIR}/plugins/gpu_common/device_choice.cpp)
set_target_properties(gpu_test PROPERTIES SOURCES "${sources}")
add_dependencies(gpu_test tenon_plugin_reference)
target_compile_definitions(gpu_test PRIVATE
                           TEST_PLUGINS="${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/test-plugins")

foreach(api opencl vulkan)
  if(TARGET tenon_plugin_${api})
    tenon_add_plugin(faulty_${api} TEST_ONLY faults/${api}.cpp)
    target_link_libraries(tenon_plugin_faulty_${api} PRIVATE tenon_${api} tenon_gpu_common)
    add_dependencies(gpu_test tenon_plugin_${api} tenon_plugin_faulty_${api})
  endif()
endforeach()

# A test that runs with these variables fails on any report from a checker, is skipped without a
# device, and keeps compiled kernels in the build folder.
function(set_up_gpu_test name)
  set_tests_properties(${name} PROPERTIES
    ENVIRONMENT "XDG_CACHE_HOME=${CMAKE_CURRENT_BINARY_DIR}/cache;${ARGN}"
    FAIL_REGULAR_EXPRESSION "Validation (Error|Warning);Oclgrind - ;OCLGRIND;Kernel: +[a-z_]+"
    SKIP_REGULAR_EXPRESSION "there is no backend;is bundled in;is not available")
endfunction()

set(vulkan TENON_TEST_GPU=vulkan VK_INSTANCE_LAYERS=VK_LAYER_KHRONOS_validation
    VK_LAYER_ENABLES=VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT)
# Without Oclgrind the loader finds no driver.
find_library(OCLGRIND_DRIVER oclgrind-rt-icd PATH_SUFFIXES oclgrind)
set(oclgrind TENON_TEST_GPU=opencl OCL_ICD_VENDORS=${OCLGRIND_DRIVER} OCLGRIND_DATA_RACES=1
    OCLGRIND_UNIFORM_WRITES=1 OCLGRIND_CHECK_API=1)
# PoCL takes half a second over each kernel, and twice that if it also specialises it.
set(opencl TENON_TEST_GPU=opencl TENON_TEST_EFFORT=0.25 POCL_WORK_GROUP_SPECIALIZATION=0)

set_up_gpu_test(gpu ${vulkan})
add_test(NAME gpu_oclgrind COMMAND gpu_test)
set_up_gpu_test(gpu_oclgrind ${oclgrind})
add_test(NAME gpu_opencl COMMAND gpu_test)
set_up_gpu_test(gpu_opencl ${opencl})

add_test(NAME gpu_conformance_vulkan COMMAND tenon_cli check-plugin vulkan --effort 0.2)
set_up_gpu_test(gpu_conformance_vulkan ${vulkan})
add_test(NAME gpu_conformance_opencl COMMAND tenon_cli check-plugin opencl --effort 0.02)
set_up_gpu_test(gpu_conformance_opencl ${opencl})
