# Helpers that declare Tenon's kinds of target.

# Sets `variable` to the .cpp files in the given folders and below.
function(tenon_sources variable)
  list(TRANSFORM ARGN APPEND "/*.cpp" OUTPUT_VARIABLE patterns)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${patterns})
  set(${variable} ${sources} PARENT_SCOPE)
endfunction()

# Builds every bundled plugin.
add_custom_target(tenon_plugins)

# A plugin library, tenon_plugin_NAME. The core finds bundled ones as
# tenon-plugins/libtenon_NAME.so beside itself; TEST_ONLY ones go to test-plugins/.
function(tenon_add_plugin name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "TEST_ONLY" "" "")
  set(target tenon_plugin_${name})
  tenon_plugin(${target} ${arg_UNPARSED_ARGUMENTS})
  if(arg_TEST_ONLY)
    set(folder test-plugins)
  else()
    set(folder tenon-plugins)
    add_dependencies(tenon_plugins ${target})
    install(TARGETS ${target} LIBRARY DESTINATION lib/${folder})
  endif()
  set_target_properties(${target} PROPERTIES OUTPUT_NAME tenon_${name}
                        LIBRARY_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/${folder})
endfunction()

# A GoogleTest program, NAME_test, of every .cpp file in the current folder and below.
function(tenon_add_test name)
  tenon_sources(sources ${CMAKE_CURRENT_SOURCE_DIR})
  add_executable(${name}_test ${sources})
  target_include_directories(${name}_test PRIVATE ${PROJECT_SOURCE_DIR})
  target_compile_options(${name}_test PRIVATE -O0)
  target_link_libraries(${name}_test PRIVATE tenon GTest::gmock GTest::gtest_main ${ARGN})
  add_test(NAME ${name} COMMAND ${name}_test)
endfunction()

# Adds each subfolder that has a CMakeLists.txt.
function(tenon_add_subfolders)
  file(GLOB lists CONFIGURE_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/*/CMakeLists.txt)
  foreach(list IN LISTS lists)
    cmake_path(GET list PARENT_PATH folder)
    add_subdirectory(${folder})
  endforeach()
endfunction()
