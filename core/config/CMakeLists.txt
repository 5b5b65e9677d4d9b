find_path(TOML_INCLUDE_DIR toml++/toml.h REQUIRED)

tenon_sources(sources .)
target_sources(tenon PRIVATE ${sources})
target_include_directories(tenon SYSTEM PRIVATE ${TOML_INCLUDE_DIR})
# This file is nearly all toml++'s templates: slow to optimise, and never hot.
set_source_files_properties(config_file.cpp TARGET_DIRECTORY tenon PROPERTIES COMPILE_OPTIONS -Og)
