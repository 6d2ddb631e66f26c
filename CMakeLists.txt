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
include(cmake/units.cmake)
find_package(Threads REQUIRED)

set(units)
foreach(folder IN ITEMS compile matrix model check format toolchain backend base release repair cli
                        container loader init)
  add_unit(units src/${folder})
endforeach()
write_tables(${CMAKE_BINARY_DIR}/tables.cpp)

# Objects, not an archive, so that a function defined twice fails the link.
add_library(core OBJECT ${units})
target_include_directories(core PUBLIC src .)
target_link_libraries(core PUBLIC ${archives} Threads::Threads)
target_compile_definitions(core PRIVATE KERNELWHEEL_VERSION="${PROJECT_VERSION}"
                           OPENSSL_SUPPRESS_DEPRECATED)

add_library(tables OBJECT ${CMAKE_BINARY_DIR}/tables.cpp)
target_include_directories(tables PRIVATE src)

add_executable(kernelwheel src/cli/main.cpp)
target_link_libraries(kernelwheel PRIVATE core tables)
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
  add_unit(test_units tests/unit)
  add_executable(unit_tests EXCLUDE_FROM_ALL ${test_units})
  target_include_directories(unit_tests PRIVATE tests/unit)
  target_link_libraries(unit_tests PRIVATE core tables GTest::gtest_main)

  add_executable(in_cell EXCLUDE_FROM_ALL tests/e2e/in_cell.cpp)
  target_link_libraries(in_cell PRIVATE core tables)

  write_tables(${CMAKE_BINARY_DIR}/toy_tables.cpp tests/e2e/toy)
  add_executable(with_toy_vendor EXCLUDE_FROM_ALL src/cli/main.cpp tests/e2e/toy/vendor_toy.cpp
                 ${CMAKE_BINARY_DIR}/toy_tables.cpp)
  target_link_libraries(with_toy_vendor PRIVATE core)

  add_executable(time_inflate EXCLUDE_FROM_ALL bench/inflate.cpp)
  target_link_libraries(time_inflate PRIVATE core tables)

  add_unit(fuzz_units tests/fuzz)
  add_executable(fuzz EXCLUDE_FROM_ALL ${fuzz_units})
  target_include_directories(fuzz PRIVATE tests/unit)
  target_link_libraries(fuzz PRIVATE core tables -fsanitize=fuzzer)
endif()
