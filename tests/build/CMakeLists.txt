foreach(name header command debug)
    coload_test(build_${name} ${CMAKE_COMMAND} -E env COLOAD=$<TARGET_FILE:coload_cli> COLOAD_CLANG=${COLOAD_CLANG}
        COLOAD_BITCODE_PATH=${COLOAD_TEST_BITCODE_PATH} KERNELS=${CMAKE_CURRENT_SOURCE_DIR}/kernels
        CMAKE=${CMAKE_COMMAND} PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/cli
        ${Python3_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/test_${name}.py)
endforeach()
