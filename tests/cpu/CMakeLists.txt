tenon_add_test(cpu tenon_conformance)
get_target_property(sources cpu_test SOURCES)
list(FILTER sources EXCLUDE REGEX "/twins/")
set_target_properties(cpu_test PROPERTIES SOURCES "${sources}")
add_dependencies(cpu_test tenon_plugin_reference)

if(TARGET tenon_plugin_cpu_x86)
  add_subdirectory(twins)
  add_dependencies(cpu_test tenon_plugin_cpu_x86 tenon_plugin_cpu_twins)
  target_compile_definitions(cpu_test PRIVATE TWINS_PLUGIN="$<TARGET_FILE:tenon_plugin_cpu_twins>")
  set(sets sse4 avx2 avxvnni avx512 avx512vnni avx512vnni_narrow amx)
else()
  add_dependencies(cpu_test tenon_plugin_cpu_neon)
  target_compile_definitions(cpu_test PRIVATE TWINS_PLUGIN=)
  set(sets neon dotprod i8mm)
endif()

foreach(isa IN LISTS sets)
  add_test(NAME cpu_symbols_${isa}
           COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM} -DISA=${isa}
                   "-DOBJECTS=$<TARGET_OBJECTS:tenon_kernels_${isa}>"
                   -P ${CMAKE_CURRENT_SOURCE_DIR}/check_symbols.cmake)
endforeach()
