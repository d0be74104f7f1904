# The programs and the device code that compare.py needs.
find_package(OpenCL REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS C)
include(${PROJECT_SOURCE_DIR}/cmake/ColoadBuild.cmake)
find_program(COLOAD_CLANG NAMES clang-22 clang-21 clang-20 clang-19 REQUIRED)
file(GLOB nvcc_folders ${COLOAD_TEST_TOOLS}/python/lib/python3*/site-packages/nvidia/cu13/bin)
find_program(COLOAD_NVCC nvcc PATHS /usr/local/cuda/bin ${nvcc_folders})

add_executable(cpu_timer
    coload_peer.c core_cases.c floor_peer.c kinds_cases.c more_cases.c opencl_peer.c timer.c unseen_cases.c)
target_link_libraries(cpu_timer PRIVATE coload OpenCL::OpenCL OpenMP::OpenMP_C m)
set_source_files_properties(floor_peer.c PROPERTIES COMPILE_OPTIONS "-march=native;-ffp-contract=fast")
add_executable(cpu_products products.c)
target_link_libraries(cpu_products PRIVATE coload ${COLOAD_OPENBLAS} Threads::Threads m)

set(kernels ${CMAKE_CURRENT_SOURCE_DIR}/kernels)
file(GLOB sources ${kernels}/*.h)
set(compilers clang)
set(clang_command ${COLOAD_CLANG} -x cuda --cuda-device-only --cuda-gpu-arch=sm_80 --cuda-feature=+ptx78
    -nocudainc -nocudalib -Wno-unknown-cuda-version -include ${kernels}/no_sdk.h -O3 -S)
if(COLOAD_NVCC)
    list(APPEND compilers nvcc)
    set(nvcc_command ${COLOAD_NVCC} -x cu -arch=sm_80 -ptx)
endif()
foreach(target gfx942 gfx1201)
    list(APPEND compilers ${target})
    set(${target}_command ${COLOAD_CLANG} -x hip --offload-device-only --no-gpu-bundle-output
        --offload-arch=${target} -nogpuinc -nogpulib -munsafe-fp-atomics -include ${kernels}/no_sdk.h -O3)
endforeach()
set(outputs)
# compile(OUTPUT SOURCE COMMAND...)
macro(compile output source)
    add_custom_command(OUTPUT ${output}
        COMMAND ${ARGN} ${kernels}/${source} -o ${output}
        DEPENDS ${sources} ${kernels}/${source}
        VERBATIM)
    list(APPEND outputs ${output})
endmacro()

foreach(compiler ${compilers})
    foreach(name all first)
        string(REGEX REPLACE "(gfx.*)ptx" "\\1hsaco" output ${name}.${compiler}.ptx)
        compile(${output} ${name}.h ${${compiler}_command})
    endforeach()
endforeach()
foreach(target gfx942 gfx1201)
    compile(products.${target}.hsaco products.hip ${${target}_command})
    coload_build(all.${target}.bundle SOURCES kernels/all.cu TARGETS ${target}) # with AMD's math library
    list(APPEND outputs all.${target}.bundle)
endforeach()
if(COLOAD_NVCC)
    compile(products.ptx products.cu ${COLOAD_NVCC} -arch=sm_90a -ptx)
endif()
add_custom_target(cpu_bench_programs ALL DEPENDS cpu_timer cpu_products coload-jit ${outputs})

add_custom_target(bench_opencl
    COMMAND Python3::Interpreter ${PROJECT_SOURCE_DIR}/bench/opencl.py ${CMAKE_CURRENT_BINARY_DIR}
    DEPENDS cpu_bench_programs
    USES_TERMINAL VERBATIM)

# What ../compilers.py and ../translation.py set against nvcc on a GPU.
if(COLOAD_NVCC)
    coload_build(core.c.bundle SOURCES kernels/core.c TARGETS sm_70)
    coload_build(all.cu.bundle SOURCES kernels/all.cu TARGETS sm_70)
    add_custom_target(bench_compilers
        COMMAND Python3::Interpreter ${PROJECT_SOURCE_DIR}/bench/compilers.py ${CMAKE_CURRENT_BINARY_DIR}
        DEPENDS cpu_timer all.nvcc.ptx core.c.bundle all.cu.bundle
        USES_TERMINAL VERBATIM)
    add_custom_target(bench_translation
        COMMAND Python3::Interpreter ${PROJECT_SOURCE_DIR}/bench/translation.py ${CMAKE_CURRENT_BINARY_DIR}
        DEPENDS cpu_bench_programs
        USES_TERMINAL VERBATIM)
endif()
