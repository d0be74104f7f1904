# The analysis of shapes, as running kernels show it. The tests of this target's passes are the files *.ir.
if(NOT COLOAD_JIT OR NOT COLOAD_HAS_CPU_DEVICE)
    return()
endif()

add_library(shape_probe MODULE probe.c ${PROJECT_SOURCE_DIR}/src/jit/plugin.c ${PROJECT_SOURCE_DIR}/src/jit/guest_shared.c)
target_link_libraries(shape_probe PRIVATE coload_jit coload_llvm)
foreach(name emit_firsts emit_scatter emit_scatter_quickly plan_infer_shape plan_merge_shapes)
    target_link_options(shape_probe PRIVATE LINKER:--wrap=coload_${name})
endforeach()
set_target_properties(shape_probe PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

foreach(suite gathers shapes)
    coload_test(jit.target.cpu.${suite} ${CMAKE_COMMAND} -E env
        PROBE=$<TARGET_FILE:shape_probe> LIBRARY=$<TARGET_SONAME_FILE:coload>
        ${Python3_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/test_${suite}.py)
endforeach()

if(COLOAD_PYTHON AND NOT COLOAD_SANITIZE)
    coload_test(jit.target.cpu.walking ${CMAKE_COMMAND} -E env
        PYTHONPATH=${PROJECT_BINARY_DIR}/python:${PROJECT_SOURCE_DIR}/tests
        ${Python3_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/test_walks.py)
endif()
