include(CheckCSourceCompiles)

# Links a program to the static archives of some of its libraries, where the system has them.
# Loading Debian's shared HDF5 brings in thirty more libraries and doubles the time of a small job.
function(coppice_link_archives program)
  if(NOT COPPICE_LINK_ARCHIVES OR NOT CMAKE_SYSTEM_NAME STREQUAL "Linux")
    return()
  endif()
  set(archives)
  foreach(library IN LISTS ARGN)
    if(library MATCHES "^(.*/lib(hdf5|re2|deflate))\\.so$")
      if(EXISTS "${CMAKE_MATCH_1}.a")
        list(APPEND archives "${CMAKE_MATCH_1}.a")
      endif()
    endif()
  endforeach()
  # An archive may need libraries that its shared form brings along unasked.
  set(CMAKE_REQUIRED_LIBRARIES ${archives} ${ARGN})
  set(CMAKE_REQUIRED_QUIET ON)
  check_c_source_compiles("int H5open(void); int main(void) { return H5open(); }"
                          COPPICE_ARCHIVES_LINK)
  if(COPPICE_ARCHIVES_LINK)
    target_link_libraries(${program} PRIVATE ${archives})
    target_link_options(${program} PRIVATE LINKER:--as-needed)
  endif()
endfunction()
