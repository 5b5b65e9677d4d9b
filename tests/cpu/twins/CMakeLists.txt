# The kernels of the wider instruction sets on plain arrays, for machines that lack them.
tenon_add_plugin(cpu_twins TEST_ONLY plugin.cpp)
target_link_libraries(tenon_plugin_cpu_twins PRIVATE tenon_cpu_common)
function(add_twin isa header lanes tiles byte_dot)
  tenon_add_kernels(tenon_plugin_cpu_twins ISA ${isa} HEADER plugins/cpu_common/kernels/${header}
                    ${ARGN} FLAGS -Og -Wno-psabi -DTENON_TWIN_LANES=${lanes}
                    -DTENON_TWIN_TILES=${tiles} -DTENON_TWIN_BYTE_DOT=${byte_dot})
endfunction()
add_twin(twin8 twin.hpp 8 8,8,6,4,0 false)
add_twin(twin8_dot twin.hpp 8 8,8,6,4,0 true ONLY code)
add_twin(twin16 twin.hpp 16 8,8,8,8,6 false)
add_twin(twin16_dot twin.hpp 16 8,8,8,8,6 true ONLY code)
add_twin(twin16_unit twin_unit.hpp 16 8,8,8,8,6 true ONLY staged)
