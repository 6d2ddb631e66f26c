# Appends to the named `list` one file that includes every .cpp file below `folder`. Most of a
# file's time goes into the standard library's headers, so this is three times as fast to compile
# and to lint. clang's analyser enters included sources only from a file named UnifiedSource.
function(add_unit list folder)
  file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ${folder}/*.cpp)
  list(REMOVE_ITEM files src/cli/main.cpp)
  list(TRANSFORM files REPLACE ".+" "#include \"\\0\"  // NOLINT(bugprone-suspicious-include)\n")
  string(MAKE_C_IDENTIFIER ${folder} name)
  set(unit ${CMAKE_BINARY_DIR}/UnifiedSource_${name}.cpp)
  list(JOIN files "" text)
  file(CONFIGURE OUTPUT ${unit} CONTENT "${text}")
  set(${list} ${${list}} ${unit} PARENT_SCOPE)
endfunction()
