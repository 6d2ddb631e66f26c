# Writes the source file that defines kw::embedded_files() (src/base/embedded.h), and
# kw::gpu_vendors() from the files named vendor_NAME.cpp. The folder `more`, if there is one, has
# further vendors, and rows to append to the tables of the same name.
function(write_tables output)
  set(more ${ARGN})
  file(GLOB_RECURSE files CONFIGURE_DEPENDS data/*.toml src/*.py src/*.html src/*.css src/*.js
       src/*.sh src/*.cmake src/*.yml python/kernelwheel/*.py)
  set(rows "")
  foreach(path IN LISTS files)
    file(RELATIVE_PATH name ${PROJECT_SOURCE_DIR} ${path})
    file(READ ${path} text)
    if(more AND EXISTS ${PROJECT_SOURCE_DIR}/${more}/${name})
      list(APPEND files ${more}/${name})
      file(READ ${more}/${name} further)
      string(APPEND text "${further}")
    endif()
    string(APPEND rows "      {\"${name}\", R\"embedded(${text})embedded\"},\n")
  endforeach()
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${files})
  set(folders src/toolchain/vendor ${more})
  list(TRANSFORM folders APPEND /vendor_*.cpp)
  file(GLOB vendors CONFIGURE_DEPENDS ${folders})
  list(TRANSFORM vendors REPLACE ".*/vendor_(.*)\\.cpp" "&\\1_vendor()")
  list(JOIN vendors ", " vendors)
  file(WRITE ${output}.new
       "#include \"base/embedded.h\"\n\nnamespace kw {\n"
       "class GpuVendor;\nconst GpuVendor ${vendors};\n"
       "std::vector<const GpuVendor*> gpu_vendors() { return {${vendors}}; }\n"
       "std::vector<EmbeddedFile> embedded_files() {\n  return {\n${rows}  };\n}\n}\n")
  file(COPY_FILE ${output}.new ${output} ONLY_IF_DIFFERENT)
endfunction()
