tenon_sources(sources .)
list(FILTER sources EXCLUDE REGEX "/entry\\.cpp$")

# The core links these objects too, to fold constants.
add_library(tenon_reference_kernels OBJECT ${sources})
target_include_directories(tenon_reference_kernels PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(tenon_reference_kernels PRIVATE tenon_headers)
# Integer operators are defined to wrap.
target_compile_options(tenon_reference_kernels PRIVATE -fwrapv)
# These files hold the loops that run over a model's weights.
set_source_files_properties(elements.cpp kernels/binary.cpp kernels/products.cpp
                            PROPERTIES COMPILE_OPTIONS $<$<NOT:$<CONFIG:Debug>>:-O3>)

tenon_add_plugin(reference entry.cpp)
target_link_libraries(tenon_plugin_reference PRIVATE tenon_reference_kernels)
