# tenon::static: the objects of libtenon and of the CPU plugin, as one archive.

if(SKBUILD)
  return()
elseif(TARGET tenon_plugin_cpu_x86)
  set(cpu_plugin tenon_plugin_cpu_x86)
  set(cpu_libraries cpuinfo)
else()
  set(cpu_plugin tenon_plugin_cpu_neon)
endif()

get_target_property(entry ${cpu_plugin} SOURCES)
get_target_property(folder ${cpu_plugin} SOURCE_DIR)
list(TRANSFORM entry PREPEND ${folder}/)
add_library(tenon_static STATIC core/static/bundle.cpp ${entry}
            "$<FILTER:$<TARGET_OBJECTS:tenon>,EXCLUDE,/bundle[.]cpp>")
add_library(tenon::static ALIAS tenon_static)
set_target_properties(tenon_static PROPERTIES OUTPUT_NAME tenon_static EXPORT_NAME static)
target_compile_definitions(tenon_static PRIVATE tenon_plugin=tenon_cpu_plugin)
target_include_directories(tenon_static PRIVATE ${PROJECT_SOURCE_DIR})

# Imported targets are visible only in the folder that found them.
find_package(fmt REQUIRED)
find_package(Threads REQUIRED)
target_link_libraries(tenon_static PUBLIC tenon_headers
                      PRIVATE fmt::fmt Threads::Threads ${cpu_libraries} ${CMAKE_DL_LIBS})

foreach(whole tenon ${cpu_plugin})
  get_target_property(parts ${whole} LINK_LIBRARIES)
  foreach(part IN LISTS parts)
    if(TARGET ${part})
      get_target_property(type ${part} TYPE)
      if(type STREQUAL OBJECT_LIBRARY)
        target_sources(tenon_static PRIVATE $<TARGET_OBJECTS:${part}>)
      endif()
    endif()
  endforeach()
endforeach()

install(TARGETS tenon_static EXPORT tenon_static ARCHIVE DESTINATION lib)
install(EXPORT tenon_static NAMESPACE tenon:: DESTINATION lib/cmake/tenon FILE tenonStatic.cmake)
