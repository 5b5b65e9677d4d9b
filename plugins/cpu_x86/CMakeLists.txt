if(NOT CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  return()
endif()

find_library(CPUINFO_LIBRARY cpuinfo REQUIRED)

tenon_add_plugin(cpu_x86 instruction_sets.cpp plugin.cpp)
target_link_libraries(tenon_plugin_cpu_x86 PRIVATE tenon_cpu_common ${CPUINFO_LIBRARY})

set(avx2 -mavx2 -mfma -mbmi -mpopcnt)
# GCC 12 warns of the undefined vectors in its own AVX-512 intrinsics.
set(avx512 ${avx2} -mavx512f -mavx512bw -mavx512dq -mavx512vl
           $<$<CXX_COMPILER_ID:GNU>:-Wno-uninitialized -Wno-maybe-uninitialized>)
set(here plugins/cpu_x86)
tenon_add_kernels(tenon_plugin_cpu_x86 ISA sse4 HEADER ${here}/sse4.hpp FLAGS -msse4.1)
tenon_add_kernels(tenon_plugin_cpu_x86 ISA avx2 HEADER ${here}/avx2.hpp FLAGS ${avx2})
tenon_add_kernels(tenon_plugin_cpu_x86 ISA avxvnni HEADER ${here}/avx2.hpp ONLY code
                  FLAGS ${avx2} -mavxvnni)
tenon_add_kernels(tenon_plugin_cpu_x86 ISA avx512 HEADER ${here}/avx512.hpp FLAGS ${avx512})
tenon_add_kernels(tenon_plugin_cpu_x86 ISA avx512vnni HEADER ${here}/avx512.hpp ONLY code
                  FLAGS ${avx512} -mavx512vnni)
tenon_add_kernels(tenon_plugin_cpu_x86 ISA avx512vnni_narrow HEADER ${here}/avx2.hpp ONLY code
                  FLAGS ${avx512} -mavx512vnni)
tenon_add_kernels(tenon_plugin_cpu_x86 ISA amx HEADER ${here}/amx.hpp ONLY staged
                  FLAGS ${avx512} -mavx512vnni -mavx512bf16)
