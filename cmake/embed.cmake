# Writes the source file that defines kw::embedded_files() (src/base/embedded.h).
function(embed_files output)
  set(rows "")
  foreach(path IN LISTS ARGN)
    file(RELATIVE_PATH name ${PROJECT_SOURCE_DIR} ${path})
    file(READ ${path} text)
    string(APPEND rows "      {\"${name}\", R\"embedded(${text})embedded\"},\n")
  endforeach()
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${ARGN})
  file(WRITE ${output}.new
       "#include \"base/embedded.h\"\n\n"
       "std::vector<kw::EmbeddedFile> kw::embedded_files() {\n  return {\n${rows}  };\n}\n")
  file(COPY_FILE ${output}.new ${output} ONLY_IF_DIFFERENT)
endfunction()
