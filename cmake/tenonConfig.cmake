# find_package(tenon) gives:
#   tenon::tenon      the shared library, for hosts
#   tenon::headers    the headers alone, for plugins
#   tenon::command    the `tenon` program
#   tenon_plugin()    declares a plugin
# and with COMPONENTS static:
#   tenon::static     the library with the CPU and reference plugins, as an archive

include(${CMAKE_CURRENT_LIST_DIR}/tenonTargets.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/Plugin.cmake)

if(static IN_LIST tenon_FIND_COMPONENTS)
  include(CMakeFindDependencyMacro)
  find_dependency(fmt)
  find_dependency(Threads)
  include(${CMAKE_CURRENT_LIST_DIR}/tenonStatic.cmake)
endif()
