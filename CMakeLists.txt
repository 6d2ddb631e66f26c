cmake_minimum_required(VERSION 3.22)
project(kernelwheel VERSION 0.1.0 LANGUAGES CXX)

option(KERNELWHEEL_STATIC "Link the binary statically" ON)
option(KERNELWHEEL_TESTS "Define the unit_tests target" ON)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
# Designated initialisers leave fields out on purpose.
add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers
                    -ffunction-sections -fdata-sections)
add_link_options(-Wl,--gc-sections)

include(cmake/embed.cmake)
include(cmake/libraries.cmake)
include(cmake/licences.cmake)
find_package(Threads REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cpp)
list(FILTER sources EXCLUDE REGEX "/src/cli/main\\.cpp$")
file(GLOB_RECURSE tables CONFIGURE_DEPENDS data/*.toml src/*.py src/*.html src/*.css src/*.js
     src/*.sh python/kernelwheel/*.py)
embed_files(${CMAKE_BINARY_DIR}/embedded_files.cpp ${tables})

# Objects, not an archive, so that a function defined twice fails the link.
add_library(core OBJECT ${sources} ${CMAKE_BINARY_DIR}/embedded_files.cpp)
target_include_directories(core PUBLIC src)
target_link_libraries(core PUBLIC ${archives} Threads::Threads)
set_source_files_properties(src/base/program.cpp PROPERTIES
                            COMPILE_DEFINITIONS KERNELWHEEL_VERSION="${PROJECT_VERSION}")

add_executable(kernelwheel src/cli/main.cpp)
target_link_libraries(kernelwheel PRIVATE core)
if(KERNELWHEEL_STATIC)
  target_link_options(kernelwheel PRIVATE -static)
endif()
if(SKBUILD)
  install(TARGETS kernelwheel DESTINATION ${SKBUILD_SCRIPTS_DIR})
  install(DIRECTORY ${licences} DESTINATION ${SKBUILD_METADATA_DIR})
else()
  install(TARGETS kernelwheel)
endif()

if(KERNELWHEEL_TESTS)
  find_package(GTest REQUIRED)
  file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS tests/unit/*.cpp)
  add_executable(unit_tests EXCLUDE_FROM_ALL ${test_sources})
  target_include_directories(unit_tests PRIVATE tests/unit)
  # Optimising the tests themselves would only slow their build.
  target_compile_options(unit_tests PRIVATE -O0)
  target_link_libraries(unit_tests PRIVATE core GTest::gtest_main)

  add_executable(in_cell EXCLUDE_FROM_ALL tests/e2e/in_cell.cpp)
  target_link_libraries(in_cell PRIVATE core)

  # Only so that clang-tidy has their flags; tests/fuzz builds the fuzzers.
  file(GLOB fuzz_sources CONFIGURE_DEPENDS tests/fuzz/*.cpp)
  if(fuzz_sources)
    add_library(fuzz_targets OBJECT EXCLUDE_FROM_ALL ${fuzz_sources})
    target_include_directories(fuzz_targets PRIVATE src tests/unit)
  endif()
endif()
