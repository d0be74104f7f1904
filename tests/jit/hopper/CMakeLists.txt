# wgmma and tensor maps, through CUDA's driver. On an H100, each script runs as it is, without `coload exec`.
# Python cannot load drop-ins that are built with the sanitizers.
if(NOT COLOAD_JIT OR COLOAD_SANITIZE)
    return()
endif()

if(COLOAD_SLOW_TESTS)
    set(all --all)
endif()
foreach(script products tensors triton_kernels)
    set(command ${Python3_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/${script}.py)
    if(NOT script STREQUAL tensors)
        list(APPEND command ${all})
    endif()
    coload_test(jit.hopper.${script} $<TARGET_FILE:coload_cli> exec --check -- ${command})
    if(COLOAD_SLOW_TESTS OR script STREQUAL products) # Checked code does not multiply in tiles.
        coload_test(jit.hopper.${script}.unchecked $<TARGET_FILE:coload_cli> exec -- ${command})
    endif()
endforeach()
