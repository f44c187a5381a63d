# Builds libnet_jni.so. Gradle runs this file through externalNativeBuild. On a desktop:
#
#   cmake -S examples/android -B build/jni -DNET=<the folder net>
cmake_minimum_required(VERSION 3.21)
project(net_jni LANGUAGES C)

set(NET "${CMAKE_CURRENT_SOURCE_DIR}/net" CACHE PATH "What `xdsl-xnnpack compile --emit c` wrote")
add_subdirectory("${NET}" net)

add_library(net_jni SHARED net_jni.c)
target_link_libraries(net_jni PRIVATE net_model)

# The NDK has jni.h among its own headers.
if(NOT ANDROID)
  find_package(JNI REQUIRED COMPONENTS JVM)
  target_include_directories(net_jni PRIVATE ${JNI_INCLUDE_DIRS})
endif()
