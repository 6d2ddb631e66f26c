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
file(GLOB_RECURSE tables CONFIGURE_DEPENDS data/*.toml src/*.py src/*.html src/*.css src/*.js
     src/*.sh python/kernelwheel/*.py)
embed_files(${CMAKE_BINARY_DIR}/embedded_files.cpp ${tables})

# Objects, not an archive, so that a function defined twice fails the link.
add_library(core OBJECT ${units} ${CMAKE_BINARY_DIR}/embedded_files.cpp)
target_include_directories(core PUBLIC src .)
target_link_libraries(core PUBLIC ${archives} Threads::Threads)
target_compile_definitions(core PRIVATE KERNELWHEEL_VERSION="${PROJECT_VERSION}")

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
  add_unit(test_units tests/unit)
  add_executable(unit_tests EXCLUDE_FROM_ALL ${test_units})
  target_include_directories(unit_tests PRIVATE tests/unit)
  target_link_libraries(unit_tests PRIVATE core GTest::gtest_main)

  add_executable(in_cell EXCLUDE_FROM_ALL tests/e2e/in_cell.cpp)
  target_link_libraries(in_cell PRIVATE core)

  add_unit(fuzz_units tests/fuzz)
  add_executable(fuzz EXCLUDE_FROM_ALL ${fuzz_units})
  target_include_directories(fuzz PRIVATE tests/unit)
  target_link_libraries(fuzz PRIVATE core -fsanitize=fuzzer)
endif()
