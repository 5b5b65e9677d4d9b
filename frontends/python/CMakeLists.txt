# The Python package, importable from build/python. It is built where numpy and nanobind are found.
find_package(Python 3.11 COMPONENTS Interpreter Development.Module NumPy)
if(Python_FOUND)
  execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                  OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  find_package(nanobind CONFIG QUIET)
endif()
if(NOT nanobind_FOUND)
  if(SKBUILD)
    message(FATAL_ERROR "The Python package needs Python's headers (python3-dev), numpy and nanobind")
  endif()
  message(STATUS "Leaving out the Python package, which needs Python's headers, numpy and nanobind")
  return()
endif()

set(package ${PROJECT_BINARY_DIR}/python/tenon)
tenon_sources(sources .)
nanobind_add_module(tenon_python NB_SUPPRESS_WARNINGS ${sources})
# This file is all nanobind's templates: slow to optimise, and never hot.
set_source_files_properties(builder.cpp PROPERTIES COMPILE_OPTIONS -O0)
target_include_directories(tenon_python PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(tenon_python PRIVATE tenon Python::NumPy)
set_target_properties(tenon_python PROPERTIES OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY ${package}
                                              INSTALL_RPATH $ORIGIN/lib)

file(MAKE_DIRECTORY ${package})
file(GLOB_RECURSE files RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/tenon CONFIGURE_DEPENDS
     tenon/*.py tenon/*.pyi tenon/py.typed)
foreach(file IN LISTS files)
  configure_file(tenon/${file} ${package}/${file} COPYONLY)
endforeach()
file(CREATE_LINK ${CMAKE_RUNTIME_OUTPUT_DIRECTORY} ${package}/bin SYMBOLIC)

# In a wheel the package's folder is the install prefix, so it also holds bin/ and lib/.
if(SKBUILD)
  install(TARGETS tenon_python LIBRARY DESTINATION .)
endif()
