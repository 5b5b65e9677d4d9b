tenon_sources(sources .)
add_library(tenon_passes OBJECT ${sources})
target_link_libraries(tenon_passes PUBLIC tenon_graph)
target_link_libraries(tenon PRIVATE tenon_passes)
