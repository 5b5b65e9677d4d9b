find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_library(STB_LIBRARY stb REQUIRED)

tenon_sources(sources .)
add_executable(tenon_cli ${sources})
target_include_directories(tenon_cli PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(tenon_cli PRIVATE tenon CLI11::CLI11 fmt::fmt nlohmann_json::nlohmann_json
                                        ${STB_LIBRARY})
set_target_properties(tenon_cli PROPERTIES OUTPUT_NAME tenon INSTALL_RPATH $ORIGIN/../lib)
# These files are all CLI11's and nlohmann-json's templates: slow to optimise, and never hot.
set_source_files_properties(main.cpp report_json.cpp PROPERTIES COMPILE_OPTIONS -O0)
