oarlock_add_gpu_plugin(cuda PORT ${PROJECT_SOURCE_DIR}/src/gpu/port_cuda.cuh)
set_target_properties(oarlock_cuda PROPERTIES
  CUDA_RUNTIME_LIBRARY Static LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/oarlock)
target_compile_options(oarlock_cuda PRIVATE -Xfatbin=-compress-all
  $<$<BOOL:${OARLOCK_WERROR}>:--Werror=all-warnings>)
install(TARGETS oarlock_cuda DESTINATION ${CMAKE_INSTALL_LIBDIR}/oarlock)
add_dependencies(plugins oarlock_cuda)
