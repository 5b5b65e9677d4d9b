tenon_sources(sources .)
target_sources(tenon PRIVATE ${sources})
target_link_libraries(tenon PRIVATE tenon_reference_kernels)
