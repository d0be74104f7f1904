# Every arithmetic instruction, against results recorded on a GPU. forms.py is the table; record.py records.
if(NOT COLOAD_JIT)
    return()
endif()

set(check ${Python3_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/check.py $<TARGET_FILE:coload_cli>)
foreach(mode varying uniform constant)
    coload_test(instructions.${mode} ${check} --mode ${mode})
endforeach()
if(COLOAD_HAS_AVX512)
    coload_test(instructions.avx2 ${CMAKE_COMMAND} -E env COLOAD_CPU_ISA=avx2 ${check})
endif()
coload_test(instructions.refusals
    ${Python3_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/refusals.py $<TARGET_FILE:coload_cli>)

# A kernel of nothing but these runs in the host's flushing mode.
set(flushing --match "^(?!.*(f64|f16|tf32|e4m3|e5m2)).*[.]ftz")
foreach(mode varying constant)
    coload_test(instructions.flushing.${mode} ${check} ${flushing} --mode ${mode})
endforeach()
