# A project of Mercer's users. `run` copies it out of the checkout, with the two first programs.

cmake_minimum_required(VERSION 3.16)
project(user C)

if(MERCER_SOURCE)
  add_subdirectory("${MERCER_SOURCE}" mercer)
else()
  find_package(mercer 99 QUIET)
  if(mercer_FOUND)
    message(FATAL_ERROR "Version ${mercer_VERSION} was taken for 99")
  endif()
  find_package(mercer 0.1 REQUIRED)
endif()

add_executable(c-shared classify.c)
target_link_libraries(c-shared PRIVATE mercer::mercer)

add_executable(c-static classify.c)
target_link_libraries(c-static PRIVATE mercer::static)

if(NOT ONLY_C)
  enable_language(CXX)
  set(CMAKE_CXX_STANDARD 17)
  add_executable(cpp-shared classify.cpp)
  target_link_libraries(cpp-shared PRIVATE mercer::mercer)
endif()
