cmake_minimum_required(VERSION 3.25)
project(example_plugin LANGUAGES CXX)

find_package(tenon 0.1 REQUIRED)

tenon_plugin(example plugin.cpp)

enable_testing()
add_test(NAME conformance COMMAND tenon::command check-plugin $<TARGET_FILE:example>)
