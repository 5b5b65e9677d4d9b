find_package(fmt REQUIRED)
find_package(Threads REQUIRED)

# Gives `target` the function `std::string_view tenon::gpu::FUNCTION(std::string_view stem)`, which
# returns the text of the one of the files that has this stem, and FUNCTION_digest(), which names
# all their texts.
function(tenon_embed target function)
  set(script ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/embed.cmake)
  set(output ${CMAKE_CURRENT_BINARY_DIR}/${function}.cpp)
  add_custom_command(
    OUTPUT ${output}
    COMMAND ${CMAKE_COMMAND} -DFUNCTION=${function} -DOUTPUT=${output} "-DFILES=${ARGN}" -P ${script}
    DEPENDS ${script} ${ARGN}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
    VERBATIM)
  target_sources(${target} PRIVATE ${output})
endfunction()

tenon_sources(sources .)
add_library(tenon_gpu_common OBJECT ${sources})
target_include_directories(tenon_gpu_common PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(tenon_gpu_common PUBLIC tenon_headers fmt::fmt Threads::Threads)
# These loop over weights or elements, and -O2 leaves such loops scalar.
set_source_files_properties(elements.cpp PROPERTIES COMPILE_OPTIONS -O3)

file(GLOB kernels CONFIGURE_DEPENDS kernels/*.kernel)
tenon_embed(tenon_gpu_common kernel_text ${kernels})
