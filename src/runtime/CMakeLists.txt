add_library(coload SHARED
    abi.c
    copy.c
    device.c
    graph.c
    launch.c
    memory.c
    module.c
    staging.c
    stream.c
)
add_library(coload::coload ALIAS coload)
target_include_directories(coload PUBLIC ${PROJECT_SOURCE_DIR}/include)

# The public functions of the lower layers are exported whether the runtime uses them or not.
target_sources(coload PRIVATE $<TARGET_OBJECTS:coload_object>)
target_link_libraries(coload PRIVATE coload_backend_gpu coload_backend_cpu)

# Threads, thread-local messages and fork handlers point into the library, so it stays once it is loaded.
set(version_script ${CMAKE_CURRENT_SOURCE_DIR}/coload.map)
target_link_options(coload PRIVATE LINKER:--version-script=${version_script} LINKER:-z,nodelete)
set_target_properties(coload PROPERTIES
    VERSION ${PROJECT_VERSION}
    SOVERSION ${PROJECT_VERSION_MAJOR}
    LINK_DEPENDS ${version_script})
