# An object library, so that tests can reach what libtenon hides.
tenon_sources(sources .)
add_library(tenon_graph OBJECT ${sources})
target_include_directories(tenon_graph PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(tenon_graph PUBLIC tenon_headers fmt::fmt)
target_link_libraries(tenon PRIVATE tenon_graph tenon_reference_kernels)
