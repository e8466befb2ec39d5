/* Compiles the kernels for the set just defined, and makes way for the next. */

#include "../../generated/dot_kernel_files.h"

#undef DOT
#undef DOT_TARGET
#undef DOT_ROWS
#undef DOT_VECTORS
#undef SHORT_DOT_ROWS
#undef PACKS_IN_PLACE
#undef READS_WINDOWS
#undef INPUT_SIZE
#undef INPUT_OFFSET
