# The paths are upstream's: this file is laid over that tree.
cmake_minimum_required(VERSION 3.22)
project(tokenroute LANGUAGES CXX CUDA)

add_library(route SHARED csrc/route.cu)
install(TARGETS route DESTINATION tokenroute)
