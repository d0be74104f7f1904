/* Sends the dynamic loader to the drop-ins. `coload exec` names this library in LD_AUDIT (see rtld-audit(7)),
 * so the loader asks it about every library before searching. Unlike LD_LIBRARY_PATH, that wins over an RPATH
 * and over a full path given to dlopen; unlike LD_PRELOAD, it loads only the release that a program asks for,
 * and nothing into a program that uses no GPU. */
#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct library {
    const char *stem;
    const char *backend; /* whose real library it stands in for */
    int oldest, newest;
} libraries[] = {
    {"libcuda", "cuda", 1, 1},
    {"libcudart", "cuda", 12, 13},
    {"libamdhip64", "hip", 5, 7},
};

static char folder[PATH_MAX];
static char device[8]; /* the start of COLOAD_EXEC_DEVICE */

/* name = stem ("-" hash)? ".so" ("." major ("." anything)?)?
 * Python wheels add the hash. Returns the major version, or 0 if there is no drop-in for the name. */
static int match(const char *name, const struct library *library) {
    size_t length = strlen(library->stem);
    if (strncmp(name, library->stem, length) != 0)
        return 0;
    const char *rest = name + length;
    if (*rest == '-')
        rest += 1 + strspn(rest + 1, "0123456789abcdef");
    if (strcmp(rest, ".so") == 0)
        return library->newest;
    if (strncmp(rest, ".so.", strlen(".so.")) != 0)
        return 0;
    long major = strtol(rest + strlen(".so."), NULL, 10);
    return major >= library->oldest && major <= library->newest ? (int)major : 0;
}

__attribute__((visibility("default"))) unsigned la_version(unsigned version) {
    Dl_info self;
    const char *slash = dladdr(folder, &self) ? strrchr(self.dli_fname, '/') : NULL;
    const char *choice = getenv("COLOAD_EXEC_DEVICE");
    if (!slash)
        return 0;
    snprintf(folder, sizeof folder, "%.*s", (int)(slash - self.dli_fname), self.dli_fname);
    snprintf(device, sizeof device, "%s", choice ? choice : "");
    return version < LAV_CURRENT ? version : LAV_CURRENT;
}

/* The loader holds its lock, and has copied the answer before it asks again. */
__attribute__((visibility("default"))) char *la_objsearch(const char *name, uintptr_t *cookie,
                                                          unsigned flag) {
    static char path[PATH_MAX + NAME_MAX];
    (void)cookie;
    const char *slash = strrchr(name, '/');
    for (size_t i = 0; flag == LA_SER_ORIG && i < sizeof libraries / sizeof libraries[0]; i++) {
        const struct library *library = &libraries[i];
        int major = match(slash ? slash + 1 : name, library);
        bool is_the_back_end = strncmp(device, library->backend, strlen(library->backend)) == 0;
        if (major && !is_the_back_end) {
            snprintf(path, sizeof path, "%s/%s.so.%d", folder, library->stem, major);
            return path;
        }
    }
    return (char *)name;
}
