/* Compiles the kernels for the instruction set just defined, and makes way for the next. */

#include "functions.h"
#include "../generated/kernel_files.h"

#undef ISA
#undef TARGET
#undef IS_AVX2
#undef IS_AVX512
#undef LANES
#undef TILE_ROWS
#undef TILE_VECTORS
#undef TILE_GRAIN
