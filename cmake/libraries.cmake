# Sets `archives`: static ones, so that the binary runs in any container. Names all that is missing.
set(archives)
set(missing)
foreach(name IN ITEMS event_openssl event_extra event_core ssl crypto deflate hiredis z zstd lz4)
  find_library(${name}_ARCHIVE NAMES lib${name}.a)
  if(${name}_ARCHIVE)
    list(APPEND archives ${${name}_ARCHIVE})
  else()
    list(APPEND missing lib${name}.a)
  endif()
endforeach()
foreach(header IN ITEMS CLI/CLI.hpp fmt/core.h nlohmann/json.hpp toml++/toml.h)
  string(MAKE_C_IDENTIFIER ${header} name)
  find_path(${name}_FOLDER ${header})
  if(NOT ${name}_FOLDER)
    list(APPEND missing ${header})
  endif()
endforeach()

if(missing)
  list(JOIN missing ", " missing)
  message(FATAL_ERROR "kernelwheel cannot be compiled: this machine lacks ${missing}.\n"
          "Install its wheel instead, or on Debian and Ubuntu:\n"
          "  apt-get install g++ libcli11-dev libfmt-dev libtomlplusplus-dev nlohmann-json3-dev "
          "libdeflate-dev libevent-dev libhiredis-dev liblz4-dev libssl-dev libzstd-dev zlib1g-dev")
endif()
