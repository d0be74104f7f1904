find_program(COLOAD_NIM nim HINTS ${COLOAD_TEST_TOOLS}/nim/bin)

# The sanitizers' libraries cannot be loaded into a program that was built without them.
if(NOT COLOAD_SANITIZE)
    coload_test(nim ${Python3_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/test_nim.py)
    set_property(TEST nim APPEND PROPERTY ENVIRONMENT COLOAD=$<TARGET_FILE:coload_cli> NIM=${COLOAD_NIM}
        COLOAD_CLANG=${COLOAD_CLANG} COLOAD_BITCODE_PATH=${COLOAD_TEST_BITCODE_PATH})
endif()
