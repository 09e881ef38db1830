# The Python package. A wheel installs it into the prefix; a plain build leaves it importable with
# PYTHONPATH=<build>/python.

# CMake 3.25 has no component for the stable ABI, and an extension links no Python library anyway.
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)

# Finds a package's folder without importing it, which for PyTorch would take seconds.
function(oarlock_find_python_package variable name)
  execute_process(
    COMMAND "${Python_EXECUTABLE}" -c
        "import importlib.util as u; print(u.find_spec('${name}').submodule_search_locations[0])"
    OUTPUT_VARIABLE folder OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  set(${variable} "${folder}" PARENT_SCOPE)
endfunction()

oarlock_find_python_package(numpy_dir numpy)
oarlock_find_python_package(tvm_ffi_dir tvm_ffi)
oarlock_find_python_package(torch_dir torch)
# Not cached: each isolated build has these packages in another place.
find_path(numpy_include numpy/arrayobject.h HINTS "${numpy_dir}/_core/include"
  NO_DEFAULT_PATH NO_CACHE)
find_path(dlpack_include dlpack.h HINTS "${tvm_ffi_dir}/include" "${torch_dir}/include/ATen"
  PATH_SUFFIXES dlpack NO_CACHE)
if(NOT numpy_include OR NOT dlpack_include)
  message(FATAL_ERROR "The Python binding needs the headers of NumPy 2 and DLPack 1.3. Run: "
    "${Python_EXECUTABLE} -m pip install 'numpy>=2' apache-tvm-ffi")
endif()

set(package "${CMAKE_CURRENT_BINARY_DIR}/oarlock")

add_library(oarlock_python MODULE
  src/call.c src/create.c src/dlpack.c src/frame.c src/heads.c src/module.c src/ndarray.c
  src/results.c src/route.c src/runtime.c src/stacks.c src/storage.c src/tensor.c src/threads.c
  src/torch.c src/values.c)
target_include_directories(oarlock_python SYSTEM PRIVATE "${numpy_include}" "${dlpack_include}")
target_compile_definitions(oarlock_python PRIVATE Py_LIMITED_API=0x030B0000)
target_link_libraries(oarlock_python PRIVATE oarlock oarlock_private oarlock_low_latency
  Python::Module ${CMAKE_DL_LIBS})
set_target_properties(oarlock_python PROPERTIES
  PREFIX "" OUTPUT_NAME _core SUFFIX .abi3.so
  C_VISIBILITY_PRESET hidden
  INTERPROCEDURAL_OPTIMIZATION ON # a tiny call crosses a dozen files
  LIBRARY_OUTPUT_DIRECTORY "${package}"
  INSTALL_RPATH "$ORIGIN/lib")

if(SKBUILD)
  install(TARGETS oarlock_python LIBRARY DESTINATION .)
else()
  file(GLOB sources CONFIGURE_DEPENDS oarlock/*.py oarlock/*.pyi oarlock/py.typed)
  file(MAKE_DIRECTORY "${package}")
  foreach(source IN LISTS sources ITEMS
        "${CMAKE_CURRENT_SOURCE_DIR}/oarlock/_rules" "${CMAKE_CURRENT_SOURCE_DIR}/oarlock/_signatures"
        "${CMAKE_CURRENT_SOURCE_DIR}/oarlock/torch" "${PROJECT_SOURCE_DIR}/include"
        "${PROJECT_BINARY_DIR}/bin" "${PROJECT_BINARY_DIR}/lib")
    get_filename_component(name "${source}" NAME)
    file(CREATE_LINK "${source}" "${package}/${name}" SYMBOLIC)
  endforeach()
endif()
