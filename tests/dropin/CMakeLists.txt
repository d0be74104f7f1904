# Programs that are built with the vendors' headers and linked against their real libraries, with the path to those
# baked in, and then run under `coload exec`. A program whose tools are absent is not built, and its tests fail.
set(COLOAD_ROCRAND ${COLOAD_TEST_TOOLS}/rocrand CACHE PATH "Where Debian's librocrand1 and librocrand-dev are unpacked, if not installed")

find_program(NVCC nvcc HINTS ${COLOAD_CUDA_ROOTS} PATH_SUFFIXES bin NO_CACHE)
find_library(CUDART_13 libcudart.so.13 HINTS ${COLOAD_CUDA_ROOTS} PATH_SUFFIXES lib lib64 NO_CACHE)
find_library(CUDART_12 libcudart.so.12 PATHS ${Python3_SITELIB}/nvidia/cuda_runtime/lib NO_DEFAULT_PATH NO_CACHE)
find_path(CUDA_13_HEADERS cuda.h HINTS ${COLOAD_CUDA_ROOTS} PATH_SUFFIXES include NO_CACHE)
set(HIP_5_ROOT ${COLOAD_TEST_TOOLS}/hip5/usr)
set(HIP_7_HEADERS ${COLOAD_TEST_TOOLS}/hip7/include)
file(GLOB HIP_5 ${HIP_5_ROOT}/lib/*/libamdhip64.so.5)
file(GLOB HIP_6 ${COLOAD_TEST_TOOLS}/hip6/lib/libamdhip64.so.6)

add_custom_target(dropin_programs)
add_dependencies(dropin_programs coload_dropins coload_cli)

# dropin_program(NAME SOURCE LIBRARY [HEADERS...]): from C or from an object file, with an RPATH.
function(dropin_program name source library)
    add_executable(dropin_${name} ${source})
    add_dependencies(dropin_programs dropin_${name})
    set_target_properties(dropin_${name} PROPERTIES OUTPUT_NAME ${name} LINKER_LANGUAGE C)
    target_include_directories(dropin_${name} SYSTEM PRIVATE ${ARGN})
    target_compile_options(dropin_${name} PRIVATE -O0)
    target_link_libraries(dropin_${name} PRIVATE ${library} stdc++ m Threads::Threads ${CMAKE_DL_LIBS})
    target_link_options(dropin_${name} PRIVATE LINKER:--disable-new-dtags LINKER:--allow-shlib-undefined)
    if(library MATCHES "amdhip64")
        target_compile_definitions(dropin_${name} PRIVATE __HIP_PLATFORM_AMD__)
    endif()
endfunction()

# dropin_object(OBJECT SOURCE COMMAND...)
function(dropin_object object source)
    cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/programs)
    add_custom_command(OUTPUT ${object}
        COMMAND ${ARGN} -c ${source} -o ${object}
        DEPENDS ${source} programs/either.h
        VERBATIM)
endfunction()

if(NVCC AND CUDART_13)
    set(nvcc ${NVCC} -Xcompiler -fPIC)
    dropin_object(features_cuda.o features.cu ${nvcc} -gencode arch=compute_75,code=compute_75
        -gencode arch=compute_86,code=compute_86)
    dropin_object(managed_cuda.o managed.cu ${nvcc} -arch=compute_75)
    dropin_program(features_cuda "features_cuda.o;managed_cuda.o" ${CUDART_13})
    dropin_program(properties_cuda_13 programs/properties.c ${CUDART_13} ${CUDA_13_HEADERS})
    dropin_program(bus_ids_cuda programs/bus_ids.c ${CUDART_13} ${CUDA_13_HEADERS})
    dropin_program(error_words programs/error_words.c ${CUDART_13} ${CUDA_13_HEADERS})
    dropin_program(occupancy programs/occupancy.c ${CUDART_13} ${CUDA_13_HEADERS})
    # NVIDIA has no libcuda but the driver's own.
    dropin_program(newest programs/newest.c "${CUDART_13};coload_libcuda_1" ${CUDA_13_HEADERS})

    dropin_object(leaving.o process/leaving.cu ${nvcc})
    dropin_program(leaving leaving.o ${CUDART_13})
    dropin_object(plugin.o process/plugin.cu ${nvcc})
    add_library(dropin_plugin MODULE plugin.o)
    set_target_properties(dropin_plugin PROPERTIES
        OUTPUT_NAME plugin LINKER_LANGUAGE C LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
    target_link_libraries(dropin_plugin PRIVATE ${CUDART_13} stdc++)
    dropin_program(plugin_host programs/process/plugin_host.c "")
    add_dependencies(dropin_plugin_host dropin_plugin)
endif()

if(NVCC AND CUDART_13 AND CUDART_12)
    dropin_object(codes.o queue/runtime_codes.cu ${nvcc} -arch=compute_90)
    # For the calls that this program makes, CUDA 12's header differs only in this name.
    add_custom_command(OUTPUT codes_12.o
        COMMAND ${CMAKE_OBJCOPY} --redefine-sym cudaGetDeviceProperties=cudaGetDeviceProperties_v2 codes.o codes_12.o
        DEPENDS codes.o
        VERBATIM)
    dropin_program(runtime_codes_12 codes_12.o ${CUDART_12})
    dropin_program(properties_cuda_12 programs/properties.c ${CUDART_12}
        ${Python3_SITELIB}/nvidia/cuda_runtime/include ${CUDA_13_HEADERS})
endif()

if(HIP_5)
    set(hipcc ${COLOAD_CLANG} -x hip -O1 -fPIC -w -nogpulib --rocm-path=${HIP_5_ROOT} --offload-arch=gfx90a
        --offload-arch=gfx1100 -include ${CMAKE_CURRENT_SOURCE_DIR}/programs/no_device_libs.h)
    dropin_object(features_hip.o features.cu ${hipcc})
    dropin_object(managed_hip.o managed.cu ${hipcc})
    add_custom_command(OUTPUT features.bundle
        COMMAND ${CMAKE_OBJCOPY} -O binary --only-section=.hip_fatbin features_hip.o features.bundle
        DEPENDS features_hip.o dropin_features_hip
        VERBATIM)
    dropin_program(features_hip "features_hip.o;managed_hip.o" ${HIP_5})
    dropin_program(modules_5 "programs/modules.c;features.bundle" ${HIP_5} ${HIP_5_ROOT}/include)
    dropin_program(properties_hip_5 programs/properties.c ${HIP_5} ${HIP_5_ROOT}/include)
endif()

if(HIP_5 AND EXISTS ${HIP_7_HEADERS})
    # No package has the real library of HIP 7.
    dropin_program(modules_7 programs/modules.c coload_libamdhip64_7 ${HIP_7_HEADERS})
    dropin_program(properties_hip_7 programs/properties.c coload_libamdhip64_7 ${HIP_7_HEADERS})
    dropin_program(bus_ids_hip programs/bus_ids.c coload_libamdhip64_7 ${HIP_7_HEADERS})
    if(HIP_6)
        dropin_program(hiprtc programs/hiprtc.c ${HIP_6})
        dropin_program(modules_6 programs/modules.c ${HIP_6} ${HIP_7_HEADERS})
        dropin_program(properties_hip_6 programs/properties.c ${HIP_6} ${HIP_7_HEADERS})
    endif()
endif()

if(COLOAD_SLOW_TESTS)
    find_path(THRUST thrust/sort.h HINTS ${COLOAD_CUDA_ROOTS} PATH_SUFFIXES include/cccl include NO_CACHE)
    find_path(CURAND curand_kernel.h HINTS ${COLOAD_CUDA_ROOTS} PATH_SUFFIXES include NO_CACHE)
    if(NVCC AND CUDART_13 AND THRUST AND CURAND)
        # The nvcc that came with those headers.
        find_program(TOOLKIT_NVCC nvcc HINTS ${CURAND}/../bin NO_CACHE)
        foreach(name thrust cub curand)
            dropin_object(${name}.o ${name}.cu ${TOOLKIT_NVCC} -Xcompiler -fPIC -arch=compute_80
                --default-stream $<IF:$<STREQUAL:${name},cub>,per-thread,legacy>)
            dropin_program(${name} ${name}.o ${CUDART_13})
        endforeach()
    endif()
    find_path(ROCRAND_HEADERS rocrand/rocrand.h HINTS ${COLOAD_ROCRAND}/usr/include NO_CACHE)
    find_library(ROCRAND librocrand.so.1 HINTS ${COLOAD_ROCRAND}/usr/lib/${CMAKE_LIBRARY_ARCHITECTURE} NO_CACHE)
    if(HIP_5 AND ROCRAND AND ROCRAND_HEADERS)
        dropin_object(rocrand.o rocrand.cpp ${COLOAD_CLANG} -fPIC -w -D__HIP_PLATFORM_AMD__ -I${HIP_5_ROOT}/include
            -I${ROCRAND_HEADERS})
        dropin_program(rocrand rocrand.o "${ROCRAND};${HIP_5}")
    endif()
endif()

set(real_libraries ${CUDART_12} ${CUDART_13} ${HIP_5} ${HIP_6})
list(JOIN real_libraries : real_libraries)
set(python ${CMAKE_COMMAND} -E env REAL_LIBRARIES=${real_libraries} ${Python3_EXECUTABLE})
coload_test(dropin.programs ${python} ${CMAKE_CURRENT_SOURCE_DIR}/test_exec.py -v)
foreach(suite devices process)
    coload_test(dropin.${suite} ${python} ${CMAKE_CURRENT_SOURCE_DIR}/test_${suite}.py -v)
endforeach()
if(COLOAD_SLOW_TESTS)
    coload_test(dropin.libraries ${python} ${CMAKE_CURRENT_SOURCE_DIR}/test_libraries.py -v)
    set_tests_properties(dropin.libraries PROPERTIES LABELS slow)
endif()

include(Headers.cmake)
include(Recordings.cmake)
include(Clusters.cmake)
include(Mistakes.cmake)
include(Standins.cmake)

if(NVCC AND flags_hip_7)
    foreach(name strict_twins strict_twins_hip)
        built_program(${name} ${CMAKE_CURRENT_SOURCE_DIR}/programs/strict/twins.cu)
    endforeach()
endif()
if(CUDA_13_HEADERS AND EXISTS ${library_headers})
    dropin_program(strict_beyond programs/strict/beyond.c "coload;coload_libcublas_13;coload_libcudart_13"
        ${library_headers} ${CUDA_13_HEADERS})
endif()
coload_test(dropin.strict ${CMAKE_COMMAND} -E env ASAN_OPTIONS=verify_asan_link_order=0:handle_segv=0 ${Python3_EXECUTABLE}
    ${CMAKE_CURRENT_SOURCE_DIR}/test_strict.py -v)

foreach(backend cuda hip)
    coload_test(dropin.behaviour.${backend} $<TARGET_FILE:coload_cli> exec --quiet --
        ../runtime/behaviour/behaviour ${backend} ../runtime/behaviour/kernels.bundle)
    # The cases that need a real GPU skip, but not the whole.
    set_property(TEST dropin.behaviour.${backend} PROPERTY FAIL_REGULAR_EXPRESSION)
endforeach()
