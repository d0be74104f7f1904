# Every arithmetic instruction, against results recorded on a GPU. forms.py is the table; record.py records.
if(NOT COLOAD_JIT)
    return()
endif()

set(check ${Python3_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/check.py $<TARGET_FILE:coload_cli>)
foreach(mode varying uniform constant)
    coload_test(instructions.${mode} ${check} --mode ${mode})
endforeach()
coload_test(instructions.avx2 ${CMAKE_COMMAND} -E env COLOAD_CPU_ISA=avx2 ${check})
coload_test(instructions.refusals
    ${Python3_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/refusals.py $<TARGET_FILE:coload_cli>)
