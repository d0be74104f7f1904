# The recorded programs of programs/clusters/ run on one thread, where nothing makes progress by luck. These run them
# on several under --check, which must find nothing. shapes.c is left out, since its refused launches would be reports.
foreach(name forms groups)
    coload_test(dropin.clusters_${name}.checked ${CMAKE_COMMAND} -E env COLOAD_CPU_THREADS=3 ${sanitizer_options}
        $<TARGET_FILE:coload_cli> exec --target sm_90 --check -- bin/clusters_${name})
endforeach()
