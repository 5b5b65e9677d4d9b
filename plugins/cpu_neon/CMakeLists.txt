if(NOT CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  return()
endif()

tenon_add_plugin(cpu_neon plugin.cpp)
target_link_libraries(tenon_plugin_cpu_neon PRIVATE tenon_cpu_common)

function(add_arm_kernels isa architecture)
  tenon_add_kernels(tenon_plugin_cpu_neon ISA ${isa} HEADER plugins/cpu_neon/neon.hpp ${ARGN}
                    FLAGS -march=${architecture})
  # Before it allots registers, GCC's scheduler hoists loads until a tile no longer fits.
  target_compile_options(tenon_kernels_${isa} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-fno-schedule-insns>)
endfunction()
add_arm_kernels(neon armv8-a)
add_arm_kernels(dotprod armv8.2-a+dotprod ONLY code)
add_arm_kernels(i8mm armv8.2-a+dotprod+i8mm ONLY code)
target_sources(tenon_kernels_i8mm PRIVATE paired_kernels.cpp)
