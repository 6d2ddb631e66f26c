# What scikit-build-core installs into kernelwheel's wheel: the program, and its libraries' licences.
install(TARGETS kernelwheel DESTINATION ${SKBUILD_SCRIPTS_DIR})
file(STRINGS ${CMAKE_CURRENT_LIST_DIR}/licences.txt packages REGEX "^[^#]")
foreach(package IN LISTS packages)
  if(EXISTS /usr/share/doc/${package}/copyright)
    file(REAL_PATH /usr/share/doc/${package}/copyright licence)
    install(FILES ${licence} DESTINATION ${SKBUILD_METADATA_DIR}/licenses/linked
            RENAME ${package}.txt)
  else()
    message(WARNING "The licence of ${package} was not found; add it before passing this wheel on")
  endif()
endforeach()
