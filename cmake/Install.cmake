# Libraries, headers, the GPU kit's sources, and the files by which builds find them.
include(CMakePackageConfigHelpers)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/oarlock)
set(kit_dir ${CMAKE_INSTALL_DATADIR}/oarlock/gpu-kit)

install(TARGETS oarlock oarlock_plugin EXPORT oarlock)
if(SKBUILD)
  # The static library would nearly double the wheel. Its sources are an eighth of its size.
  set_target_properties(oarlock_static PROPERTIES EXCLUDE_FROM_ALL ON)
  file(GLOB_RECURSE library_files RELATIVE ${PROJECT_SOURCE_DIR} include/* src/*.[ch] src/*.def)
  list(FILTER library_files EXCLUDE REGEX "^src/check/|[/_](ref|cases|check)\\.c$")
  add_custom_target(library_sources ALL WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
    COMMAND ${CMAKE_COMMAND} -E tar cJf ${PROJECT_BINARY_DIR}/library-sources.tar.xz
      CMakeLists.txt cmake/Library.cmake ${library_files})
  install(FILES cmake/OarlockStatic.cmake ${PROJECT_BINARY_DIR}/library-sources.tar.xz
    DESTINATION ${package_dir})
else()
  install(TARGETS oarlock_static EXPORT oarlock)
endif()
install(DIRECTORY include/oarlock TYPE INCLUDE)

install(DIRECTORY src/math src/gpu src/engines src/ops DESTINATION ${kit_dir}
  FILES_MATCHING REGEX "\\.(h|cu|cuh|def|map)$" REGEX "/cpu$|simd\\.h$" EXCLUDE)
install(FILES src/core/kernel.h src/core/try.h DESTINATION ${kit_dir}/core)

install(EXPORT oarlock NAMESPACE oarlock:: FILE oarlockTargets.cmake DESTINATION ${package_dir})
configure_package_config_file(cmake/oarlockConfig.cmake.in oarlockConfig.cmake
  INSTALL_DESTINATION ${package_dir} PATH_VARS kit_dir)
write_basic_package_version_file(oarlockConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/OarlockGpuKit.cmake ${PROJECT_BINARY_DIR}/oarlockConfig.cmake
  ${PROJECT_BINARY_DIR}/oarlockConfigVersion.cmake DESTINATION ${package_dir})

# Relative to the file itself, so that the prefix can move.
file(RELATIVE_PATH pkgconfig_to_include ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig
  ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/oarlock.pc.in oarlock.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/oarlock.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
