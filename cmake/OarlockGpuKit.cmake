# oarlock_add_gpu_plugin(<name> PORT <header> [LANGUAGE CUDA|CXX]
#                        [EXCLUDE <operator>...] [OVERRIDES <operator>.cu...])
#
# Builds every GPU kernel of oarlock into the plug-in oarlock-<name>.so (target oarlock_<name>), for
# the device kind <name>. An excluded operator falls back to the CPU; an override replaces the
# sources of the operator that it is named after. docs/gpu-kit.md has the rest.
include_guard(GLOBAL)

function(oarlock_add_gpu_plugin name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "PORT;LANGUAGE" "EXCLUDE;OVERRIDES")
  if(NOT arg_PORT OR arg_UNPARSED_ARGUMENTS OR NOT name MATCHES "^[a-z0-9_]+$")
    message(FATAL_ERROR "oarlock_add_gpu_plugin needs a lower-case name and PORT <header>")
  endif()
  if(NOT arg_LANGUAGE)
    set(arg_LANGUAGE CUDA)
  endif()
  get_filename_component(port "${arg_PORT}" ABSOLUTE)
  get_filename_component(port_directory "${port}" DIRECTORY)
  get_filename_component(port_file "${port}" NAME)
  get_target_property(kit oarlock::plugin OARLOCK_KIT_DIR)
  if(NOT EXISTS "${port}")
    message(FATAL_ERROR "The port header ${port} does not exist")
  endif()
  # By its name alone, a copy of one of the kit's headers would lose to the original.
  if(EXISTS "${kit}/gpu/${port_file}" AND NOT port_directory STREQUAL "${kit}/gpu")
    set(port_file "${port}")
  endif()

  set(overridden "")
  foreach(file IN LISTS arg_OVERRIDES)
    get_filename_component(operator "${file}" NAME_WE)
    list(APPEND overridden ${operator})
  endforeach()

  get_target_property(operators oarlock::plugin OARLOCK_OPERATORS)
  foreach(operator IN LISTS arg_EXCLUDE overridden)
    if(NOT operator IN_LIST operators)
      message(FATAL_ERROR "oarlock has no operator '${operator}' to exclude or override")
    endif()
  endforeach()

  get_target_property(sources oarlock::plugin OARLOCK_KIT_SOURCES)
  set(listing "")
  foreach(operator IN LISTS operators)
    if(operator IN_LIST overridden)
      string(APPEND listing "OAR_TABLE(oar_${operator}_gpu_override)\n")
    elseif(NOT operator IN_LIST arg_EXCLUDE)
      string(APPEND listing "OAR_TABLE(oar_${operator}_gpu_kernels)\n")
      continue()
    endif()
    list(FILTER sources EXCLUDE REGEX "^ops/[^/]+/${operator}(/|\\.cu$)")
  endforeach()
  list(TRANSFORM sources PREPEND "${kit}/")
  set(generated "${CMAKE_CURRENT_BINARY_DIR}/oarlock_${name}_generated")
  file(CONFIGURE OUTPUT "${generated}/gpu_operators.inc" CONTENT "${listing}")

  set(target oarlock_${name})
  set_source_files_properties(${sources} ${arg_OVERRIDES} PROPERTIES LANGUAGE ${arg_LANGUAGE})
  if(arg_OVERRIDES)
    set_property(SOURCE ${arg_OVERRIDES} APPEND PROPERTY COMPILE_DEFINITIONS OAR_GPU_OVERRIDE)
  endif()
  add_library(${target} MODULE ${sources} ${arg_OVERRIDES})
  set_target_properties(${target} PROPERTIES
    PREFIX "" OUTPUT_NAME oarlock-${name}
    ${arg_LANGUAGE}_STANDARD 17 ${arg_LANGUAGE}_STANDARD_REQUIRED ON
    ${arg_LANGUAGE}_VISIBILITY_PRESET hidden)
  target_include_directories(${target} PRIVATE "${kit}" "${generated}" "${port_directory}")
  target_compile_definitions(${target} PRIVATE OAR_GPU_KIND="${name}" OAR_PORT_HEADER="${port_file}")
  target_link_libraries(${target} PRIVATE oarlock::plugin ${CMAKE_DL_LIBS})
  # Two plug-ins in one process must not share template instances or a static runtime.
  target_link_options(${target} PRIVATE "LINKER:--version-script=${kit}/gpu/exports.map")
  # A fused multiply-add rounds differently, which would change a result at a threshold.
  target_compile_options(${target} PRIVATE
    "$<IF:$<COMPILE_LANG_AND_ID:CUDA,NVIDIA>,--fmad=false;-Xcompiler=-ffp-contract=off,-ffp-contract=off>")
endfunction()
