tenon_sources(sources .)
list(FILTER sources EXCLUDE REGEX "/cpu_common/(\\./)?kernels/")
add_library(tenon_cpu_common OBJECT ${sources})
target_include_directories(tenon_cpu_common PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(tenon_cpu_common PUBLIC tenon_headers)
# These loop over weights or elements, and -O2 leaves such loops scalar.
set_source_files_properties(elements.cpp stages/cast.cpp stages/matrix.cpp
                            stages/resize.cpp stages/small_weights.cpp
                            stages/winograd_weights.cpp PROPERTIES COMPILE_OPTIONS -O3)

# Compiles the kernels into namespace ISA of `target`, on the primitives in HEADER. A set that
# extends another names the ONLY list of kernels that it changes: code or staged.
function(tenon_add_kernels target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "ISA;HEADER;ONLY" "FLAGS")
  if(NOT arg_ONLY)
    set(arg_ONLY general float code)
  endif()
  list(TRANSFORM arg_ONLY REPLACE ".+" "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/kernels/\\0_kernels.cpp")
  set(objects tenon_kernels_${arg_ISA})
  add_library(${objects} OBJECT ${arg_ONLY})
  target_include_directories(${objects} PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(${objects} PRIVATE tenon_headers)
  target_compile_definitions(${objects} PRIVATE TENON_ISA=${arg_ISA} TENON_ISA_HEADER="${arg_HEADER}")
  target_compile_options(${objects} PRIVATE -O3 ${arg_FLAGS})
  target_link_libraries(${target} PRIVATE ${objects})
endfunction()
