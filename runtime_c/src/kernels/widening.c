/* Reads floats that are stored as float16 or as int8. */

#ifdef ISA

VECTOR_FUNCTION Vec ISA(load_narrow)(const void *from, Index offset, bool is_half) {
    return is_half ? vec_load_halves((const uint16_t *)from + offset)
                   : vec_load_bytes((const int8_t *)from + offset);
}

#endif
