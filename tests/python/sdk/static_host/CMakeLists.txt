cmake_minimum_required(VERSION 3.25)
project(static_host LANGUAGES CXX)

find_package(tenon REQUIRED COMPONENTS static)

tenon_plugin(example STATIC ../plugin/plugin.cpp)
add_executable(static_host main.cpp)
target_link_libraries(static_host PRIVATE tenon::static example)
