find_package(fmt REQUIRED)

tenon_sources(sources .)
add_library(tenon_tflite_delegate SHARED ${sources})
target_include_directories(tenon_tflite_delegate PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(tenon_tflite_delegate PRIVATE tenon fmt::fmt)
target_link_options(tenon_tflite_delegate PRIVATE LINKER:--no-undefined
                    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(tenon_tflite_delegate PROPERTIES INSTALL_RPATH $ORIGIN)
install(TARGETS tenon_tflite_delegate LIBRARY DESTINATION lib)
