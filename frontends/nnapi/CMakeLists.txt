find_package(fmt REQUIRED)
find_package(Threads REQUIRED)

tenon_sources(sources .)
add_library(tenon_nnapi SHARED ${sources})
target_include_directories(tenon_nnapi PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(tenon_nnapi PRIVATE tenon fmt::fmt Threads::Threads)
target_link_options(tenon_nnapi PRIVATE LINKER:--no-undefined
                    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(tenon_nnapi PROPERTIES OUTPUT_NAME neuralnetworks INSTALL_RPATH $ORIGIN)
install(TARGETS tenon_nnapi LIBRARY DESTINATION lib)
