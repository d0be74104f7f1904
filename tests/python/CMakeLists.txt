# Python itself is not built with the sanitizers, so it cannot load a library that is.
if(NOT COLOAD_PYTHON OR NOT COLOAD_JIT OR COLOAD_SANITIZE)
    return()
endif()
include(${PROJECT_SOURCE_DIR}/cmake/Kernels.cmake)

coload_compile_kernel(kernels.cpp sm_80 kernels.ptx)
add_custom_target(python_kernels ALL DEPENDS kernels.ptx)

set(python ${CMAKE_COMMAND} -E env KERNELS=${CMAKE_CURRENT_BINARY_DIR}/kernels.ptx)
coload_test(python.package ${python} PYTHONPATH=${PROJECT_BINARY_DIR}/python
    ${Python3_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/test_python.py)
if(COLOAD_SLOW_TESTS)
    coload_test(python.wheel ${python} ${Python3_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/test_wheel.py)
endif()
