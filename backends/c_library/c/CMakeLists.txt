# Builds a model with an app's own gcc or clang. In the app's CMakeLists.txt:
#
#   add_subdirectory(path/to/this/folder @PREFIX@)
#   target_link_libraries(app PRIVATE @PREFIX@_model)
#
# Built by itself, this folder also gives the program `example`.
cmake_minimum_required(VERSION 3.21)
project(@PREFIX@_model LANGUAGES C)

add_library(@PREFIX@_model @SOURCES@)
set_target_properties(@PREFIX@_model PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_include_directories(@PREFIX@_model INTERFACE "${CMAKE_CURRENT_SOURCE_DIR}")
target_compile_features(@PREFIX@_model PRIVATE c_std_11)
# These follow the app's own flags, so that its debug build runs the model at full speed too.
target_compile_options(@PREFIX@_model PRIVATE -O2 -fno-fast-math)
target_link_libraries(@PREFIX@_model PRIVATE m)

if(PROJECT_IS_TOP_LEVEL)
  find_package(Threads REQUIRED)
  add_executable(example example.c)
  target_link_libraries(example PRIVATE @PREFIX@_model Threads::Threads)
endif()
