# What `cmake --install` adds for other projects: headers, a CMake package and a pkg-config file. No
# installed file holds the prefix, so the folder may be moved.

include(CMakePackageConfigHelpers)

install(DIRECTORY sdk/tenon DESTINATION include)
install(TARGETS tenon tenon_headers EXPORT tenon LIBRARY DESTINATION lib)
set_target_properties(tenon_cli PROPERTIES EXPORT_NAME command)
install(TARGETS tenon_cli EXPORT tenon RUNTIME DESTINATION bin)
install(EXPORT tenon NAMESPACE tenon:: DESTINATION lib/cmake/tenon FILE tenonTargets.cmake)

write_basic_package_version_file(tenonConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/tenonConfig.cmake cmake/Plugin.cmake cmake/plugin.map
              ${PROJECT_BINARY_DIR}/tenonConfigVersion.cmake DESTINATION lib/cmake/tenon)

configure_file(cmake/tenon.pc.in tenon.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/tenon.pc DESTINATION lib/pkgconfig)
