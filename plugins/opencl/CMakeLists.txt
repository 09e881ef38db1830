# OpenCL C has no include path to rely on, so each program is its files joined, less their includes.
set(math ${PROJECT_SOURCE_DIR}/src/math)
set(search ${PROJECT_SOURCE_DIR}/src/engines/search)
file(READ ${PROJECT_SOURCE_DIR}/include/oarlock/tensor.h tensor_header)
string(REGEX MATCH "typedef enum oar_dtype {[^}]*} oar_dtype;" dtypes "${tensor_header}")

set(embedded "")
function(embed_program name kernels)
  set(text "${dtypes}\n")
  foreach(file kernels/prelude.cl ${search}/tree.h protocol.h ${ARGN} kernels/${kernels}.cl)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
    file(READ ${file} part)
    string(REGEX REPLACE "#(include|pragma once)[^\n]*" "" part "${part}")
    string(APPEND text "${part}")
  endforeach()
  string(HEX "${text}" bytes)
  string(REGEX REPLACE "(..)" "0x\\1," bytes "${bytes}")
  set(embedded "${embedded}const char opencl_${name}_source[] = {${bytes}0};\n" PARENT_SCOPE)
endfunction()

embed_program(copy copy)
embed_program(search_same search ${math}/key.h)
embed_program(search_mixed search ${math}/half.h ${math}/key.h ${search}/bound.h)
embed_program(yolo yolo ${math}/half.h)
embed_program(collect collect ${math}/key.h)
file(CONFIGURE OUTPUT programs.c CONTENT "${embedded}")

add_library(oarlock_opencl MODULE
  buffers.c collect.c copy.c device.c faults.c launch.c plugin.c search.c yolo.c
  ${CMAKE_CURRENT_BINARY_DIR}/programs.c)
target_link_libraries(oarlock_opencl PRIVATE oarlock_private OpenCL::OpenCL Threads::Threads)
set_target_properties(oarlock_opencl PROPERTIES PREFIX "" OUTPUT_NAME oarlock-opencl
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/oarlock)
install(TARGETS oarlock_opencl DESTINATION ${CMAKE_INSTALL_LIBDIR}/oarlock)
add_dependencies(plugins oarlock_opencl)
