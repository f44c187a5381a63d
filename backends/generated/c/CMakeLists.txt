# Builds one model's generated kernels with an app's own gcc or clang. In the app's CMakeLists.txt:
#
#   add_subdirectory(path/to/this/folder kernels)
#   target_link_libraries(app PRIVATE @TARGET@)
#
# The library is static, unless BUILD_SHARED_LIBS is on or this folder is built by itself. It takes ExecuTorch's targets
# from the app, or else from find_package: for a wheel, put its folder `executorch` in CMAKE_PREFIX_PATH.
cmake_minimum_required(VERSION 3.24)
project(@TARGET@ LANGUAGES C CXX)

if(PROJECT_IS_TOP_LEVEL)
  option(BUILD_SHARED_LIBS "Build a shared library" ON)
endif()
if(NOT TARGET executorch::runtime AND NOT TARGET executorch_core)
  find_package(executorch CONFIG REQUIRED)
endif()

add_library(@TARGET@ backend.cpp program.c)
@UNITS@
set_target_properties(
  @TARGET@
  PROPERTIES OUTPUT_NAME @OUTPUT_NAME@
             POSITION_INDEPENDENT_CODE ON
             C_VISIBILITY_PRESET hidden
             CXX_VISIBILITY_PRESET hidden
)
target_compile_features(@TARGET@ PRIVATE c_std_11 cxx_std_17)
# These follow the app's own flags. With fast math, NaN and infinity would come out wrong.
target_compile_options(@TARGET@ PRIVATE -O2 -fno-fast-math -fno-math-errno -fno-strict-aliasing)
# The sources name each product that is fused with a sum.
target_compile_options(@TARGET@ PRIVATE -ffp-contract=$<IF:$<C_COMPILER_ID:GNU>,off,on>)

if(TARGET executorch::runtime)
  target_link_libraries(@TARGET@ PRIVATE executorch::runtime)
else()
  target_link_libraries(@TARGET@ PRIVATE executorch_core $<TARGET_NAME_IF_EXISTS:extension_threadpool>)
endif()

# The library registers itself, so nothing in the app refers to it, and a linker would leave it out.
if(NOT BUILD_SHARED_LIBS)
  target_link_options(@TARGET@ INTERFACE "LINKER:-u,$<$<BOOL:${APPLE}>:_>xdsl_@DIGEST@_program")
elseif(NOT APPLE)
  target_link_options(@TARGET@ INTERFACE "LINKER:--no-as-needed")
  # Other models may be running on this library's back end.
  target_link_options(@TARGET@ PRIVATE "LINKER:-z,nodelete")
endif()
