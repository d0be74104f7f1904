pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)

add_executable(coload_cli
    arguments.c
    devices.c
    extract.c
    files.c
    info.c
    list.c
    main.c
    npy.c
    options.c
    output.c
    pack.c
    run.c
    values.c
)
target_link_libraries(coload_cli PRIVATE coload PkgConfig::JANSSON m)
set_target_properties(coload_cli PROPERTIES OUTPUT_NAME coload RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
