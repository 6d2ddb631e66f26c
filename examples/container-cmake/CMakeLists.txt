cmake_minimum_required(VERSION 3.22)
project(rownorm LANGUAGES CXX CUDA)

option(ROWNORM_FAST_MATH "Trade the last bits of precision for speed" OFF)

find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
# A system package, which the dependency image adds.
find_package(ZLIB REQUIRED)

add_library(kernels STATIC csrc/rownorm.cu)
set_target_properties(kernels PROPERTIES POSITION_INDEPENDENT_CODE ON)
if(ROWNORM_FAST_MATH)
  target_compile_options(kernels PRIVATE --use_fast_math)
endif()

python_add_library(_C MODULE WITH_SOABI csrc/module.cpp)
target_link_libraries(_C PRIVATE kernels ZLIB::ZLIB)
install(TARGETS _C DESTINATION rownorm)
