find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_library(STB_LIBRARY stb REQUIRED)

# The page of `tenon plan --html` is compiled in.
foreach(part page.html page.css layout.js page.js)
  file(READ page/${part} ${part})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS page/${part})
endforeach()
string(CONFIGURE "${page.html}" page @ONLY)
file(CONFIGURE OUTPUT page.inc CONTENT "R\"page(@page@)page\"" @ONLY)

tenon_sources(sources .)
add_executable(tenon_cli ${sources})
target_include_directories(tenon_cli PRIVATE ${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(tenon_cli PRIVATE tenon tenon_conformance CLI11::CLI11 fmt::fmt nlohmann_json::nlohmann_json
                                        ${STB_LIBRARY})
set_target_properties(tenon_cli PROPERTIES OUTPUT_NAME tenon INSTALL_RPATH $ORIGIN/../lib)
# These files are all CLI11's and nlohmann-json's templates: slow to optimise, and never hot.
set_source_files_properties(main.cpp report_json.cpp PROPERTIES COMPILE_OPTIONS -O0)
