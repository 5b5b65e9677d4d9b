tenon_sources(sources .)
target_sources(tenon PRIVATE ${sources})
