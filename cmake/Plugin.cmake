# tenon_plugin(TARGET [STATIC] SOURCES...)
#
# A plugin library, libtenon_TARGET.so, that exports tenon_plugin() alone and links nothing of
# Tenon. With STATIC it is an archive in which that function is called TARGET_plugin(), for
# Config::static_plugins.
function(tenon_plugin target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "STATIC" "" "")
  if(arg_STATIC)
    add_library(${target} STATIC ${arg_UNPARSED_ARGUMENTS})
    target_compile_definitions(${target} PRIVATE tenon_plugin=${target}_plugin)
  else()
    add_library(${target} MODULE ${arg_UNPARSED_ARGUMENTS})
    target_link_options(${target} PRIVATE LINKER:--no-undefined
                        LINKER:--version-script=${CMAKE_CURRENT_FUNCTION_LIST_DIR}/plugin.map)
  endif()
  target_link_libraries(${target} PRIVATE tenon::headers)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME tenon_${target})
endfunction()
