cmake_minimum_required(VERSION 3.22)
project(saxpy LANGUAGES CXX CUDA)

find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)

# The kernel does not include Python.h, so it is compiled once for every Python.
add_library(kernels STATIC csrc/saxpy.cu)
set_target_properties(kernels PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_compile_options(kernels PRIVATE -lineinfo)

python_add_library(_C MODULE WITH_SOABI csrc/module.cpp)
target_link_libraries(_C PRIVATE kernels)
install(TARGETS _C DESTINATION saxpy)
