find_package(fmt REQUIRED)

# Each subfolder adds its sources and libraries to this target.
add_library(tenon SHARED)
add_library(tenon::tenon ALIAS tenon)
# Before 1.0 a minor release may change the C++ ABI. A wheel cannot hold a version's links.
if(NOT SKBUILD)
  set_target_properties(tenon PROPERTIES VERSION ${PROJECT_VERSION}
                        SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
endif()
target_link_options(tenon PRIVATE LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/library.map)
target_include_directories(tenon PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(tenon PUBLIC tenon_headers PRIVATE fmt::fmt)

tenon_add_subfolders()
