# The wheel's oarlock::static, which is compiled when a target first links it. The build is a project
# of its own, so that the flags of the user's project cannot change its results.
cmake_policy(VERSION 3.25)

function(_oarlock_import_static)
  set(build "${CMAKE_BINARY_DIR}/oarlock-static")
  set(archive "${build}/lib/liboarlock.a")
  if(NOT TARGET oarlock_static_build)
    get_filename_component(prefix "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/../../.." ABSOLUTE)
    set(sources "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/library-sources.tar.xz")
    file(SHA256 "${sources}" hash) # so that an upgrade of the wheel builds it again
    cmake_host_system_information(RESULT cores QUERY NUMBER_OF_LOGICAL_CORES)
    include(ExternalProject)
    ExternalProject_Add(oarlock_static_build EXCLUDE_FROM_ALL ON
      URL "${sources}" URL_HASH SHA256=${hash} BINARY_DIR "${build}"
      CMAKE_ARGS -DOARLOCK_LIBRARY_ONLY=ON -DCMAKE_BUILD_TYPE=Release -DCMAKE_C_FLAGS=
        "-DCMAKE_INSTALL_PREFIX=${prefix}"
      BUILD_COMMAND "${CMAKE_COMMAND}" --build . --config Release --target oarlock_static -j ${cores}
      BUILD_BYPRODUCTS "${archive}" INSTALL_COMMAND "")
  endif()
  add_library(oarlock::static STATIC IMPORTED)
  add_dependencies(oarlock::static oarlock_static_build)
  set_target_properties(oarlock::static PROPERTIES IMPORTED_LOCATION "${archive}"
    INTERFACE_LINK_LIBRARIES "oarlock::plugin;Threads::Threads;${CMAKE_DL_LIBS};m")
endfunction()
_oarlock_import_static()
