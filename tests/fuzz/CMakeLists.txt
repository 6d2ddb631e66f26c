# The libFuzzer program, with ASan and UBSan. tools/fuzz.py configures it with clang, and runs it.
cmake_minimum_required(VERSION 3.22)
project(kernelwheel_fuzz LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
get_filename_component(root ../.. ABSOLUTE)

# The targets, and the source of each header that they reach. These two have no header.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(APPEND sources ${root}/src/compile/drivers/host_options.cpp
     ${root}/src/compile/drivers/nvcc_options.cpp)
set(unread ${sources})
while(unread)
  list(POP_FRONT unread path)
  file(STRINGS ${path} includes REGEX "^#include \"")
  list(TRANSFORM includes REPLACE "^#include \"(.*)\\.h\".*" "${root}/src/\\1")
  foreach(stem IN LISTS includes)
    foreach(file IN ITEMS ${stem}.h ${stem}.cpp)
      if(EXISTS ${file} AND NOT file IN_LIST sources)
        list(APPEND sources ${file})
        list(APPEND unread ${file})
      endif()
    endforeach()
  endforeach()
endwhile()

include(${root}/cmake/embed.cmake)
set(PROJECT_SOURCE_DIR ${root})
file(GLOB_RECURSE tables CONFIGURE_DEPENDS ${root}/data/*.toml ${root}/src/*.html
     ${root}/src/*.css ${root}/src/*.js)
embed_files(${CMAKE_BINARY_DIR}/embedded_files.cpp ${tables})

add_executable(fuzz ${sources} ${CMAKE_BINARY_DIR}/embedded_files.cpp)
target_include_directories(fuzz PRIVATE ${root}/src ${root}/tests/unit)
target_compile_definitions(fuzz PRIVATE KERNELWHEEL_VERSION="0" _GLIBCXX_ASSERTIONS)
set(sanitizers -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)
target_compile_options(fuzz PRIVATE -O1 -gline-tables-only -ffunction-sections ${sanitizers})
target_link_options(fuzz PRIVATE -fuse-ld=lld -Wl,--gc-sections ${sanitizers})
target_link_libraries(fuzz PRIVATE crypto deflate hiredis z zstd lz4)
