# What `tenon check-plugin` runs. The tests draw their random graphs with it too.
find_package(fmt REQUIRED)
find_package(Threads REQUIRED)

tenon_sources(sources .)
add_library(tenon_conformance STATIC ${sources})
target_include_directories(tenon_conformance PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(tenon_conformance PUBLIC tenon
                                        PRIVATE fmt::fmt Threads::Threads ${CMAKE_DL_LIBS})
# These only describe graphs, and are slow to optimise.
tenon_sources(drawings drawings)
set_source_files_properties(${drawings} families.cpp layers.cpp PROPERTIES COMPILE_OPTIONS -O0)
