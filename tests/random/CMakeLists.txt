if(COLOAD_JIT)
    coload_test(random.ptx ${Python3_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/run.py
        $<TARGET_FILE:kernel_launcher> --clang ${COLOAD_CLANG} --seeds 0:50 --also-avx2)
endif()
