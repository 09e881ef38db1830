# The shared and the static library, from one set of objects. Sources are found by their names.

# For plug-ins: the headers, and nothing to link.
add_library(oarlock_plugin INTERFACE)
add_library(oarlock::plugin ALIAS oarlock_plugin)
target_include_directories(oarlock_plugin INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
# The GPU kit's sources are listed here, as a prefix may still hold those of an earlier version.
file(GLOB_RECURSE kit_sources CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/src src/*.cu)
file(GLOB_RECURSE descriptors CONFIGURE_DEPENDS src/ops/operators.def)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${descriptors})
foreach(file IN LISTS descriptors)
  file(READ ${file} text)
  string(REGEX MATCHALL "\nOAR_[A-Z_]+\\([ \n]*[a-z0-9_]+" names "${text}")
  list(TRANSFORM names REPLACE ".*[( \n]" "")
  list(APPEND operators ${names})
endforeach()
list(REMOVE_DUPLICATES operators)
set_target_properties(oarlock_plugin PROPERTIES
  EXPORT_NAME plugin EXPORT_PROPERTIES "OARLOCK_KIT_SOURCES;OARLOCK_OPERATORS"
  OARLOCK_OPERATORS "${operators}"
  OARLOCK_KIT_DIR ${PROJECT_SOURCE_DIR}/src OARLOCK_KIT_SOURCES "${kit_sources}")

# For all C in this tree.
add_library(oarlock_private INTERFACE)
target_link_libraries(oarlock_private INTERFACE oarlock_plugin)
target_include_directories(oarlock_private INTERFACE ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(oarlock_private INTERFACE _GNU_SOURCE)
target_compile_options(oarlock_private INTERFACE
  -Wall -Wextra -Wshadow -Wvla -Wno-unused-parameter -Wno-missing-field-initializers
  $<$<BOOL:${OARLOCK_WERROR}>:-Werror>
  -ffp-contract=off -fno-math-errno
  # Kernels view one buffer as keys, floats and bytes.
  -fno-strict-aliasing)

# With a check on every access, the inlined and unrolled sorting networks take minutes to compile.
if(CMAKE_C_FLAGS MATCHES "-fsanitize=")
  target_compile_definitions(oarlock_private INTERFACE OARLOCK_SANITIZED always_inline=unused)
  target_compile_options(oarlock_private INTERFACE $<$<C_COMPILER_ID:Clang>:-Wno-pass-failed>)
endif()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.c)
list(TRANSFORM sources REPLACE "^.*/src/(.*)$" "src/\\1")
list(FILTER sources EXCLUDE REGEX "^src/check/|^src/core/location\\.c$")
set(simd_sources ${sources})
set(OARLOCK_CHECK_SOURCES ${sources})
list(FILTER simd_sources INCLUDE REGEX "[/_]simd\\.c$")
list(FILTER OARLOCK_CHECK_SOURCES INCLUDE REGEX "[/_](ref|cases|check)\\.c$")
list(REMOVE_ITEM sources ${simd_sources} ${OARLOCK_CHECK_SOURCES})
list(TRANSFORM OARLOCK_CHECK_SOURCES PREPEND ${PROJECT_SOURCE_DIR}/)

# For the code that a tiny call spends its time in.
add_library(oarlock_low_latency INTERFACE)
target_compile_options(oarlock_low_latency INTERFACE -fno-plt)
if(CMAKE_C_COMPILER_ID STREQUAL "GNU" AND CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  # gcc would copy shapes and tensors with `rep movs`, which is slow to start.
  target_compile_options(oarlock_low_latency INTERFACE -mstringop-strategy=libcall)
endif()

add_library(oarlock_objects OBJECT ${sources})
target_link_libraries(oarlock_objects PRIVATE oarlock_private oarlock_low_latency)
target_compile_options(oarlock_objects PRIVATE -fno-semantic-interposition)
# The call path is short loops and small switches, which vectors and jump tables only slow.
file(GLOB core_sources src/core/*.c)
set_source_files_properties(${core_sources} PROPERTIES COMPILE_OPTIONS "-fno-tree-vectorize;-fno-jump-tables")
set_source_files_properties(src/core/error.c PROPERTIES
  COMPILE_DEFINITIONS OAR_VERSION="${PROJECT_VERSION}")
set(objects $<TARGET_OBJECTS:oarlock_objects>)

# Without this gcc vectorises no loop that chooses between floats.
set_source_files_properties(src/engines/map/cpu/convert_simd.c PROPERTIES
  COMPILE_OPTIONS -fno-trapping-math)

# A call must fit a small thread stack. Sanitizers and unoptimised builds enlarge every frame.
add_library(oarlock_small_frames INTERFACE)
if(NOT CMAKE_C_FLAGS MATCHES "-fsanitize=")
  target_compile_options(oarlock_small_frames INTERFACE $<$<CONFIG:Release>:-Wframe-larger-than=30720>)
endif()
target_link_libraries(oarlock_objects PRIVATE oarlock_small_frames)

macro(add_instruction_set isa vector_bytes)
  add_library(oarlock_${isa} OBJECT ${simd_sources})
  target_link_libraries(oarlock_${isa} PRIVATE oarlock_private oarlock_small_frames)
  target_compile_definitions(oarlock_${isa} PRIVATE OAR_SIMD_ISA=${isa} VEC_BYTES=${vector_bytes})
  target_compile_options(oarlock_${isa} PRIVATE ${ARGN})
  list(APPEND objects $<TARGET_OBJECTS:oarlock_${isa}>)
endmacro()
add_instruction_set(baseline 16)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set(avx2 -mavx2 -mfma -mbmi -mbmi2 -mf16c -mpopcnt)
  add_instruction_set(avx2 32 ${avx2})
  add_instruction_set(avx512 64 ${avx2} -mavx512f -mavx512bw -mavx512dq -mavx512vl)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  add_instruction_set(neon 16 -DVEC_NEON)
endif()

add_library(oarlock SHARED src/core/location.c ${objects})
add_library(oarlock_static STATIC src/core/location.c ${objects})
foreach(library oarlock oarlock_static)
  target_link_libraries(${library} PUBLIC oarlock_plugin
    PRIVATE $<BUILD_INTERFACE:oarlock_private> Threads::Threads ${CMAKE_DL_LIBS} m)
  set_target_properties(${library} PROPERTIES OUTPUT_NAME oarlock
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib
    ARCHIVE_OUTPUT_DIRECTORY $<1:${PROJECT_BINARY_DIR}/lib>) # with no folder for the configuration
endforeach()
set_target_properties(oarlock_static PROPERTIES EXPORT_NAME static)
target_compile_definitions(oarlock_static PRIVATE
  OAR_STATIC OAR_INSTALLED_PLUGINS="${CMAKE_INSTALL_FULL_LIBDIR}/oarlock")
# Its threads outlive any dlclose.
target_link_options(oarlock PRIVATE LINKER:-z,nodelete LINKER:-Bsymbolic-functions)
# A wheel cannot hold the symbolic links of a versioned name.
if(NOT SKBUILD)
  set_target_properties(oarlock PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)
endif()
