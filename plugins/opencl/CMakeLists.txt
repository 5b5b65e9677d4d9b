# Only the headers are needed: the loader is opened at run time.
find_path(OPENCL_INCLUDE_DIR CL/cl.h)
if(NOT OPENCL_INCLUDE_DIR)
  message(WARNING "Leaving out the opencl backend: there are no OpenCL headers")
  return()
endif()
find_package(fmt REQUIRED)

tenon_sources(sources .)
tenon_add_plugin(opencl ${sources})
target_include_directories(tenon_plugin_opencl SYSTEM PRIVATE ${OPENCL_INCLUDE_DIR})
target_link_libraries(tenon_plugin_opencl PRIVATE tenon_gpu_common fmt::fmt ${CMAKE_DL_LIBS})
