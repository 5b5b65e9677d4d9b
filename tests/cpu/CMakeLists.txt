if(NOT TARGET tenon_plugin_cpu_x86)
  return()
endif()

# The kernels of the wider instruction sets on plain arrays, for machines that lack them.
tenon_add_plugin(cpu_twins TEST_ONLY twins/plugin.cpp)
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

tenon_add_test(cpu tenon_conformance)
get_target_property(sources cpu_test SOURCES)
list(FILTER sources EXCLUDE REGEX "/twins/")
set_target_properties(cpu_test PROPERTIES SOURCES "${sources}")
add_dependencies(cpu_test tenon_plugin_cpu_x86 tenon_plugin_reference tenon_plugin_cpu_twins)
target_compile_definitions(cpu_test PRIVATE TWINS_PLUGIN="$<TARGET_FILE:tenon_plugin_cpu_twins>")

foreach(isa sse4 avx2 avxvnni avx512 avx512vnni avx512vnni_narrow amx)
  add_test(NAME cpu_symbols_${isa}
           COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM} -DISA=${isa}
                   "-DOBJECTS=$<TARGET_OBJECTS:tenon_kernels_${isa}>"
                   -P ${CMAKE_CURRENT_SOURCE_DIR}/check_symbols.cmake)
endforeach()
