# Builds and installs the library and the program on any system, by calling cargo. A project that adds
# this folder gets the targets mercer::mercer and mercer::static, as it would from find_package(mercer).

cmake_minimum_required(VERSION 3.16)
file(STRINGS Cargo.toml VERSION REGEX "^version = ")
string(REGEX MATCH "[0-9.]+" VERSION "${VERSION}")
project(mercer VERSION ${VERSION} LANGUAGES C)

find_program(CARGO cargo HINTS "$ENV{HOME}/.cargo/bin" "$ENV{USERPROFILE}/.cargo/bin")
if(NOT CARGO)
  message(FATAL_ERROR "Mercer is compiled with Rust: get it from https://rustup.rs")
endif()
set(MERCER_PROFILE release CACHE STRING "The profile with which cargo builds Mercer")
set(MERCER_TARGET_DIR "${PROJECT_BINARY_DIR}/target" CACHE PATH "Where cargo builds Mercer")
string(REGEX REPLACE "^dev$" debug built "${MERCER_PROFILE}")
set(built "${MERCER_TARGET_DIR}/${built}")

# Each file that cargo makes, and then its place in an installation.
set(static "${CMAKE_STATIC_LIBRARY_PREFIX}mercer${CMAKE_STATIC_LIBRARY_SUFFIX}")
set(files mercer${CMAKE_EXECUTABLE_SUFFIX}=bin/mercer${CMAKE_EXECUTABLE_SUFFIX} ${static}=lib/${static})
if(WIN32)
  set(imports libmercer.dll.a)
  if(MSVC)
    set(imports mercer.dll.lib)
  endif()
  list(APPEND files mercer.dll=bin/mercer.dll ${imports}=lib/${imports})
  set(system windows)
elseif(APPLE)
  list(APPEND files libmercer.dylib=lib/libmercer.1.dylib libmercer.dylib=lib/libmercer.dylib)
  set(system macos)
else()
  list(APPEND files libmercer.so=lib/libmercer.so.1 libmercer.so=lib/libmercer.so)
  set(system linux)
endif()
file(STRINGS packaging/static-flags.mk STATIC_FLAGS REGEX "^(static|gpu)_flags.${system} = ")
list(TRANSFORM STATIC_FLAGS REPLACE "^.* = " "")
list(JOIN STATIC_FLAGS " " STATIC_FLAGS)

# The build lays out a whole installation here, which serves in place or is copied.
set(stage "${PROJECT_BINARY_DIR}/stage")
file(MAKE_DIRECTORY "${stage}/bin")
set(copies "")
set(staged "")
foreach(file IN LISTS files)
  string(REPLACE "=" ";" file "${file}")
  list(GET file 0 from)
  list(GET file 1 to)
  list(APPEND copies COMMAND "${CMAKE_COMMAND}" -E copy_if_different "${built}/${from}" "${stage}/${to}")
  list(APPEND staged "${stage}/${to}")
endforeach()
add_custom_target(mercer-build ALL
  COMMAND "${CARGO}" build --locked --features gpu --profile ${MERCER_PROFILE} --target-dir "${MERCER_TARGET_DIR}"
  ${copies}
  BYPRODUCTS ${staged}
  WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}"
  USES_TERMINAL VERBATIM)

# The installed C++ header is one file, with each part in the place of its #include.
file(READ bindings/cpp/mercer.hpp header)
file(GLOB parts RELATIVE "${PROJECT_SOURCE_DIR}/bindings/cpp" bindings/cpp/parts/*.hpp)
foreach(name IN LISTS parts)
  file(READ bindings/cpp/${name} part)
  string(REPLACE "#include \"${name}\"" "${part}" header "${header}")
endforeach()
file(WRITE "${stage}/include/mercer.hpp" "${header}")

configure_file(include/mercer.h "${stage}/include/mercer.h" COPYONLY)
configure_file(packaging/mercer.pc "${stage}/lib/pkgconfig/mercer.pc" @ONLY)
foreach(name mercer-config mercer-config-version)
  configure_file(packaging/${name}.cmake "${stage}/lib/cmake/mercer/${name}.cmake" @ONLY)
endforeach()
install(DIRECTORY "${stage}/" DESTINATION . USE_SOURCE_PERMISSIONS)

include("${stage}/lib/cmake/mercer/mercer-config.cmake")
foreach(target mercer::mercer mercer::static)
  set_target_properties(${target} PROPERTIES IMPORTED_GLOBAL TRUE)
  add_dependencies(${target} mercer-build)
endforeach()
