# The first C example, linked to the static library. Built by link.sh.
cmake_minimum_required(VERSION 3.25)
project(static_flip C)

find_package(oarlock REQUIRED)

add_executable(flip ../../../examples/c/flip.c)
target_link_libraries(flip PRIVATE oarlock::static)
