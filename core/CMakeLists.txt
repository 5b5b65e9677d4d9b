find_package(fmt REQUIRED)

# Each subfolder adds its sources and libraries to this target.
add_library(tenon SHARED)
target_include_directories(tenon PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(tenon PUBLIC tenon_headers PRIVATE fmt::fmt)

tenon_add_subfolders()
