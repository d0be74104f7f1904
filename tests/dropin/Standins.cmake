# The stand-ins for NVIDIA's libraries, beside their recorded programs in programs/libraries/.
set(library_headers ${COLOAD_TEST_TOOLS}/cuda_headers/include)

file(GLOB folders CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/dropin/libraries/*/refused.txt)
foreach(folder ${folders})
    cmake_path(GET folder PARENT_PATH folder)
    cmake_path(GET folder FILENAME name)
    coload_test(dropin.standins.${name} ${Python3_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/standins_match.py
        ${COLOAD_CLANG} ${folder} ${PROJECT_BINARY_DIR}/dropin ${library_headers} ${CUDA_13_HEADERS})
endforeach()

if(CUDA_13_HEADERS AND EXISTS ${library_headers})
    dropin_program(standin_host programs/process/standin_host.c "coload_libcublas_13;coload_libcudart_13"
        ${library_headers} ${CUDA_13_HEADERS})
    set_target_properties(dropin_standin_host PROPERTIES ENABLE_EXPORTS ON)
    add_dependencies(dropin_standin_host coload_dropins coload_cli)
endif()
coload_test(dropin.standins ${Python3_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/test_standins.py -v)

# What the stand-ins refuse has no recording.
if(CUDA_13_HEADERS AND EXISTS ${library_headers})
    dropin_program(cudnn_limits programs/libraries/cudnn_limits.c
        "coload_libcudnn_9;coload_libcusolver_12;coload_libcusparse_12;coload_libcudart_13" ${library_headers} ${CUDA_13_HEADERS})
    add_dependencies(dropin_cudnn_limits coload_dropins coload_cli)
    coload_test(dropin.libraries_cudnn_limits $<TARGET_FILE:coload_cli> exec -- $<TARGET_FILE:dropin_cudnn_limits>)
endif()
