if(NOT TARGET tenon_plugin_cpu_x86)
  return()
endif()

# The kernels of the wider instruction sets on plain arrays, for machines that lack them.
tenon_add_plugin(cpu_twins TEST_ONLY twins/plugin.cpp)
target_link_libraries(tenon_plugin_cpu_twins PRIVATE tenon_cpu_common)
function(add_twin isa lanes tiles byte_dot)
  tenon_add_kernels(tenon_plugin_cpu_twins ISA ${isa} HEADER plugins/cpu_common/kernels/twin.hpp
                    ${ARGN} FLAGS -Og -Wno-psabi -DTENON_TWIN_LANES=${lanes}
                    -DTENON_TWIN_TILES=${tiles} -DTENON_TWIN_BYTE_DOT=${byte_dot})
endfunction()
add_twin(twin8 8 8,8,6,4,0 false)
add_twin(twin8_dot 8 8,8,6,4,0 true CODES_ONLY)
add_twin(twin16 16 8,8,8,8,6 false)
add_twin(twin16_dot 16 8,8,8,8,6 true CODES_ONLY)

tenon_add_test(cpu tenon_conformance)
get_target_property(sources cpu_test SOURCES)
list(FILTER sources EXCLUDE REGEX "/twins/")
set_target_properties(cpu_test PROPERTIES SOURCES "${sources}")
add_dependencies(cpu_test tenon_plugins tenon_plugin_cpu_twins)
target_compile_definitions(cpu_test PRIVATE TWINS_PLUGIN="$<TARGET_FILE:tenon_plugin_cpu_twins>")

foreach(isa sse4 avx2 avxvnni avx512 avx512vnni avx512vnni_narrow)
  add_test(NAME cpu_symbols_${isa}
           COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM} -DISA=${isa}
                   "-DOBJECTS=$<TARGET_OBJECTS:tenon_kernels_${isa}>"
                   -P ${CMAKE_CURRENT_SOURCE_DIR}/check_symbols.cmake)
endforeach()
