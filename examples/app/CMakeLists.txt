# cmake -S examples/app -B build/app -DCMAKE_PREFIX_PATH=<the executorch folder of the installed wheel>
# For a file with generated kernels, add -DKERNELS=<the folder model.kernels>.
cmake_minimum_required(VERSION 3.28)
project(classify CXX)

find_package(executorch REQUIRED)

add_executable(classify main.cpp)
target_compile_features(classify PRIVATE cxx_std_17)
# These targets carry the link options that keep the backend and the kernels, which only register themselves.
target_link_libraries(classify PRIVATE executorch::runtime executorch::backend_xnnpack executorch::kernels_optimized)

set(KERNELS "" CACHE PATH "The folder model.kernels, if model.pte has one")
if(KERNELS)
  add_subdirectory("${KERNELS}" kernels)
  target_link_libraries(classify PRIVATE model_kernels)
endif()
