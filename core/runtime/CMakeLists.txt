find_package(Boost 1.74 REQUIRED)
find_package(Threads REQUIRED)
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)

tenon_sources(sources .)
target_sources(tenon PRIVATE ${sources})
set_source_files_properties(runtime.cpp TARGET_DIRECTORY tenon
                            PROPERTIES COMPILE_DEFINITIONS TENON_VERSION="${PROJECT_VERSION}")
target_include_directories(tenon SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
target_link_libraries(tenon PRIVATE Boost::headers Threads::Threads ${CMAKE_DL_LIBS})
# The worker threads last as long as the process, so their code must too.
target_link_options(tenon PRIVATE LINKER:-z,nodelete)
