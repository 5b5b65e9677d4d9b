# Only the headers are needed: the loader is opened at run time.
find_path(OPENCL_INCLUDE_DIR CL/cl.h)
if(NOT OPENCL_INCLUDE_DIR)
  message(WARNING "Leaving out the opencl backend: there are no OpenCL headers")
  return()
endif()

tenon_sources(sources .)
add_library(tenon_opencl OBJECT ${sources})
target_include_directories(tenon_opencl SYSTEM PUBLIC ${OPENCL_INCLUDE_DIR})
target_link_libraries(tenon_opencl PUBLIC tenon_gpu_common ${CMAKE_DL_LIBS})

tenon_add_plugin(opencl)
target_link_libraries(tenon_plugin_opencl PRIVATE tenon_opencl tenon_gpu_common)
