# Only Vulkan's headers are needed: the loader is opened at run time. glslang is linked in.
# Its CMake package is a fatal error unless its tools are installed too.
find_package(VulkanHeaders QUIET)
find_program(GLSLANG_VALIDATOR glslangValidator)
find_path(GLSLANG_INCLUDE_DIR glslang/Public/ShaderLang.h)
if(NOT VulkanHeaders_FOUND OR NOT GLSLANG_VALIDATOR OR NOT GLSLANG_INCLUDE_DIR)
  message(WARNING "Leaving out the vulkan backend: it needs Vulkan's headers and all of glslang")
  return()
endif()
foreach(package Threads SPIRV-Tools-opt SPIRV-Tools-link glslang)
  find_package(${package} REQUIRED)
endforeach()

tenon_sources(sources .)
add_library(tenon_vulkan OBJECT ${sources})
target_link_libraries(tenon_vulkan PUBLIC tenon_gpu_common Vulkan::Headers glslang::SPIRV
                      glslang::glslang-default-resource-limits ${CMAKE_DL_LIBS})
target_link_options(tenon_vulkan PUBLIC LINKER:--gc-sections)

tenon_add_plugin(vulkan)
target_link_libraries(tenon_plugin_vulkan PRIVATE tenon_vulkan tenon_gpu_common)
