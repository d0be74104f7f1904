find_package(Python3 3.9 REQUIRED COMPONENTS Interpreter)

add_executable(bench_launch launch.c)
target_link_libraries(bench_launch PRIVATE coload ${CMAKE_DL_LIBS})
add_custom_target(bench COMMAND bench_launch USES_TERMINAL)

if(COLOAD_HAS_CPU_DEVICE AND COLOAD_JIT)
    add_subdirectory(cpu)
    add_dependencies(bench cpu_bench_programs)
    add_custom_command(TARGET bench POST_BUILD
        COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/cpu/compare.py ${PROJECT_BINARY_DIR}
        VERBATIM)
endif()
