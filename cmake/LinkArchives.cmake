include(CheckCXXSourceCompiles)

# coppice_link_archive(PROGRAM NAME LIBRARIES path... [NEEDS name...] [PROBE symbol...])
#
# Links a program to libNAME.a, if that lies beside the shared library among LIBRARIES and gives the
# PROBE symbols with those of the NEEDS that exist. Loading Debian's shared HDF5 and libarchive
# brings in forty more libraries and triples the time of a small job.
function(coppice_link_archive program name)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "LIBRARIES;NEEDS;PROBE")
  if(NOT COPPICE_LINK_ARCHIVES OR NOT CMAKE_SYSTEM_NAME STREQUAL "Linux")
    return()
  endif()
  list(TRANSFORM arg_LIBRARIES REPLACE "/lib${name}\\.so$" "/lib${name}.a" OUTPUT_VARIABLE linked)
  foreach(needed IN LISTS arg_NEEDS)
    find_library(COPPICE_${needed}_LIBRARY ${needed})
    if(COPPICE_${needed}_LIBRARY)
      list(APPEND linked ${COPPICE_${needed}_LIBRARY})
    endif()
  endforeach()
  list(TRANSFORM arg_PROBE PREPEND "-Wl,--require-defined=" OUTPUT_VARIABLE CMAKE_REQUIRED_LINK_OPTIONS)
  set(CMAKE_REQUIRED_LIBRARIES ${linked})
  set(CMAKE_REQUIRED_QUIET ON)
  check_cxx_source_compiles("int main() {}" COPPICE_${name}_ARCHIVE_LINKS)
  if(COPPICE_${name}_ARCHIVE_LINKS)
    target_link_libraries(${program} PRIVATE ${linked})
    target_link_options(${program} PRIVATE LINKER:--as-needed)
  endif()
endfunction()
