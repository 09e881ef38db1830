# The C tests: of the core, the plug-in interface and the command line, and `oarlock check` itself.

add_custom_target(test_plugins)
function(add_test_plugin target file)
  add_library(${target} MODULE ${ARGN})
  target_link_libraries(${target} PRIVATE oarlock_private m)
  cmake_path(GET file PARENT_PATH directory)
  cmake_path(GET file STEM name)
  set_target_properties(${target} PROPERTIES PREFIX "" OUTPUT_NAME ${name}
    LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${directory})
  add_dependencies(test_plugins ${target})
endfunction()

add_library(test_support OBJECT test.c toys.c mock_device.c)
target_link_libraries(test_support PUBLIC oarlock oarlock_private Threads::Threads m)
target_compile_definitions(test_support PUBLIC TEST_BUILD_DIR="${CMAKE_CURRENT_BINARY_DIR}")

set(reference ${PROJECT_SOURCE_DIR}/src/ops/heads/yolo_box_head/ref.c)
add_test_plugin(plugin_planted planted/planted.so plugins/planted.c ${reference})
add_test_plugin(plugin_extra searched/a_kernels.so plugins/extra.c ${reference})
add_test_plugin(plugin_dependent dependent/dependent.so plugins/dependent.c)
add_test_plugin(plugin_future searched/b_future.so plugins/extra.c ${reference})
target_compile_definitions(plugin_future PRIVATE VERSIONS_AHEAD=1)
add_test_plugin(plugin_library searched/c_library.so ${reference})
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/searched/d_text.so "This is no library.\n")
add_test_plugin(plugin_tutorial searched/tutorial.so ${PROJECT_SOURCE_DIR}/plugins/tutorial/tutorial.c)

foreach(suite arguments descriptors context threads registration devices loading memory trimmed concurrency
    float_mode rewriting stack detect image order typed_calls cli)
  add_executable(test_${suite} test_${suite}.c)
  target_link_libraries(test_${suite} PRIVATE test_support)
  add_test(NAME ${suite} COMMAND test_${suite})
endforeach()
foreach(suite memory trimmed concurrency float_mode rewriting stack)
  target_sources(test_${suite} PRIVATE each_case.c)
  target_link_libraries(test_${suite} PRIVATE oarlock_check)
endforeach()
target_compile_definitions(test_cli PRIVATE OARLOCK_PROGRAM="$<TARGET_FILE:oarlock_cli>")
add_dependencies(test_cli oarlock_cli test_plugins)
add_dependencies(test_loading test_plugins)

add_test(NAME headers COMMAND sh ${CMAKE_CURRENT_SOURCE_DIR}/headers.sh
  ${PROJECT_SOURCE_DIR}/include ${CMAKE_C_COMPILER})

add_test(NAME check_cpu COMMAND oarlock_cli check --device cpu)
if(OARLOCK_SIMULATOR)
  add_test(NAME check_sim COMMAND oarlock_cli check --device sim --cases 20 --max-elements 32768)
  set_tests_properties(check_sim PROPERTIES
    ENVIRONMENT OARLOCK_PLUGIN_PATH=${PROJECT_BINARY_DIR}/simulator)
  add_executable(test_streams test_streams.c)
  target_link_libraries(test_streams PRIVATE test_support)
  target_compile_definitions(test_streams PRIVATE SIMULATOR="$<TARGET_FILE:oarlock_sim>")
  add_dependencies(test_streams oarlock_sim)
  add_test(NAME streams COMMAND test_streams)
  target_compile_definitions(test_rewriting PRIVATE SIMULATOR="$<TARGET_FILE:oarlock_sim>")
  add_dependencies(test_rewriting oarlock_sim)
endif()

if(TARGET oarlock_cuda)
  add_test(NAME residency COMMAND ${CMAKE_CUDA_COMPILER} -arch=all --Werror=all-warnings -fatbin
    -I${PROJECT_SOURCE_DIR}/src -x cu ${CMAKE_CURRENT_SOURCE_DIR}/residency.cuh -o residency.fatbin)
endif()

if(TARGET oarlock_opencl)
  find_package(OpenCL REQUIRED)
  add_executable(test_opencl test_opencl.c)
  target_link_libraries(test_opencl PRIVATE test_support OpenCL::OpenCL)
  add_dependencies(test_opencl oarlock_opencl)
  add_test(NAME opencl COMMAND test_opencl)
  add_test(NAME check_opencl COMMAND oarlock_cli check --device opencl:1 --cases 12)
  set_tests_properties(check_opencl PROPERTIES ENVIRONMENT "POCL_DEVICES=pthread pthread")
endif()

add_test(NAME install COMMAND sh ${PROJECT_SOURCE_DIR}/tests/install/run.sh ${PROJECT_BINARY_DIR})
set_tests_properties(install PROPERTIES LABELS install
  ENVIRONMENT "CMAKE=${CMAKE_COMMAND};CC=${CMAKE_C_COMPILER};CFLAGS=${CMAKE_C_FLAGS}")
