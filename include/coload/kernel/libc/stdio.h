/* For a kernel in C, <stdio.h> is the part of it that <coload/kernel.h> has. */
#include "../../kernel.h"
