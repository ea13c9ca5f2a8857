/* Compiling part of a file for an instruction set, whatever the flags of the build. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "pacbound.h"

#ifdef __clang__
#define PB_BEGIN_TARGET(features) \
    PB_PRAGMA(clang attribute push(__attribute__((target(features))), apply_to = function))
#define PB_END_TARGET PB_PRAGMA(clang attribute pop)
#else
#define PB_BEGIN_TARGET(features) PB_PRAGMA(GCC push_options) PB_PRAGMA(GCC target(features))
#define PB_END_TARGET PB_PRAGMA(GCC pop_options)
#endif
