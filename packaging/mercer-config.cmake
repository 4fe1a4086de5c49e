# Defines mercer::mercer, the shared library, and mercer::static. Both serve C and C++.

if(TARGET mercer::mercer)
  return()
endif()

# Through its real path, as /lib is often a link to /usr/lib.
get_filename_component(_mercer_prefix "${CMAKE_CURRENT_LIST_DIR}" REALPATH)
get_filename_component(_mercer_prefix "${_mercer_prefix}/../../.." ABSOLUTE)

add_library(mercer::mercer SHARED IMPORTED)
add_library(mercer::static STATIC IMPORTED)
set_target_properties(mercer::mercer mercer::static PROPERTIES
  INTERFACE_INCLUDE_DIRECTORIES "${_mercer_prefix}/include")

string(REPLACE " " ";" _mercer_needs "@STATIC_FLAGS@")
set_target_properties(mercer::static PROPERTIES
  IMPORTED_LOCATION "${_mercer_prefix}/lib/${CMAKE_STATIC_LIBRARY_PREFIX}mercer${CMAKE_STATIC_LIBRARY_SUFFIX}"
  INTERFACE_LINK_LIBRARIES "${_mercer_needs}")

if(WIN32)
  # A library that MSVC built has the first name, and one that MinGW built the second.
  file(GLOB _mercer_imports "${_mercer_prefix}/lib/mercer.dll.lib" "${_mercer_prefix}/lib/libmercer.dll.a")
  set_target_properties(mercer::mercer PROPERTIES
    IMPORTED_LOCATION "${_mercer_prefix}/bin/mercer.dll"
    IMPORTED_IMPLIB "${_mercer_imports}")
elseif(APPLE)
  set_target_properties(mercer::mercer PROPERTIES
    IMPORTED_LOCATION "${_mercer_prefix}/lib/libmercer.1.dylib"
    IMPORTED_SONAME @rpath/libmercer.1.dylib)
else()
  set_target_properties(mercer::mercer PROPERTIES
    IMPORTED_LOCATION "${_mercer_prefix}/lib/libmercer.so.1"
    IMPORTED_SONAME libmercer.so.1)
endif()

unset(_mercer_imports)
unset(_mercer_needs)
unset(_mercer_prefix)
