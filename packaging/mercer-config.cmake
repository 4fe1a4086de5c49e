# Defines mercer::mercer, the shared library, and mercer::static. Both serve C and C++.

if(TARGET mercer::mercer)
  return()
endif()

# Through its real path, as /lib is often a link to /usr/lib.
get_filename_component(_mercer_prefix "${CMAKE_CURRENT_LIST_DIR}" REALPATH)
get_filename_component(_mercer_prefix "${_mercer_prefix}/../../.." ABSOLUTE)

add_library(mercer::mercer SHARED IMPORTED)
set_target_properties(mercer::mercer PROPERTIES
  IMPORTED_LOCATION "${_mercer_prefix}/lib/libmercer.so.1"
  IMPORTED_SONAME libmercer.so.1
  INTERFACE_INCLUDE_DIRECTORIES "${_mercer_prefix}/include")

add_library(mercer::static STATIC IMPORTED)
set_target_properties(mercer::static PROPERTIES
  IMPORTED_LOCATION "${_mercer_prefix}/lib/libmercer.a"
  INTERFACE_INCLUDE_DIRECTORIES "${_mercer_prefix}/include"
  INTERFACE_LINK_LIBRARIES "util;rt;pthread;m;dl")

unset(_mercer_prefix)
