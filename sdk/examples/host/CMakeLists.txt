cmake_minimum_required(VERSION 3.25)
project(example_host LANGUAGES C CXX)

find_package(tenon 0.1 REQUIRED)

add_executable(host host.cpp)
target_link_libraries(host PRIVATE tenon::tenon)

add_executable(host_c host.c)
target_link_libraries(host_c PRIVATE tenon::tenon)
