/* Which instruction sets this build holds, and which of them the processor can run.
 *
 * EACH_ISA lists a kernel's version for each set, and EACH_DOT does so for one that uses int8 dot products. A
 * build with no such kernel leaves out the sets that only add those. */

#if defined(__GNUC__) && defined(__x86_64__)
#define BUILDS_X86 1
#include <cpuid.h>
#include <immintrin.h>
#elif defined(__GNUC__) && defined(__ARM_NEON)
#define BUILDS_NEON 1
#include <arm_neon.h>
/* Older compilers offer the later instructions only to a whole file at a time. */
#if BUILT_DOT_PRODUCTS && defined(__aarch64__) && (__clang_major__ >= 16 || __GNUC__ >= 10)
#define BUILDS_NEON_DOT 1
#endif
#endif

#if defined(BUILDS_X86) && BUILT_DOT_PRODUCTS
#define FOR_SETS(portable, avx2, avx512, vnni, neon, dot, i8mm) {portable, avx2, avx512, vnni}
#elif defined(BUILDS_X86)
#define FOR_SETS(portable, avx2, avx512, vnni, neon, dot, i8mm) {portable, avx2, avx512}
#elif defined(BUILDS_NEON_DOT)
#define FOR_SETS(portable, avx2, avx512, vnni, neon, dot, i8mm) {neon, dot, i8mm}
#elif defined(BUILDS_NEON)
#define FOR_SETS(portable, avx2, avx512, vnni, neon, dot, i8mm) {neon}
#else
#define FOR_SETS(portable, avx2, avx512, vnni, neon, dot, i8mm) {portable}
#endif

#define ANY_ISA(f) FOR_SETS(f, f, f, f, f, f, f)
#define EACH_ISA(f) FOR_SETS(f##_portable, f##_avx2, f##_avx512, f##_avx512, f##_neon, f##_neon, f##_neon)
#define EACH_DOT(f) \
    FOR_SETS(f##_portable, f##_avx2, f##_avx2, f##_vnni, f##_neon, f##_neon_dot, f##_neon_i8mm)

/* A processor that runs one runs those before it. */
static const sdk_instruction_set built_isas[] =
    FOR_SETS(SDK_INSTRUCTION_SET_PORTABLE, SDK_INSTRUCTION_SET_AVX2, SDK_INSTRUCTION_SET_AVX512,
             SDK_INSTRUCTION_SET_AVX512_VNNI, SDK_INSTRUCTION_SET_NEON, SDK_INSTRUCTION_SET_NEON_DOT,
             SDK_INSTRUCTION_SET_NEON_I8MM);

static int count_runnable_isas(void) {
#if defined(BUILDS_X86)
    /* The operating system must also save the wider registers, which it reports in XCR0. */
    enum { SAVES_YMM = 0x06, SAVES_ZMM = 0xe6 };
    const unsigned basics = bit_FMA | bit_F16C | bit_OSXSAVE | bit_AVX;
    const unsigned avx512 = bit_AVX512F | bit_AVX512BW | bit_AVX512VL;
    unsigned a, b, c, d, saved;
    if (!__get_cpuid(1, &a, &b, &c, &d) || (c & basics) != basics)
        return 1;
    __asm__ volatile("xgetbv" : "=a"(saved), "=d"(d) : "c"(0));
    if ((saved & SAVES_YMM) != SAVES_YMM || !__get_cpuid_count(7, 0, &a, &b, &c, &d) || !(b & bit_AVX2))
        return 1;
    if ((saved & SAVES_ZMM) != SAVES_ZMM || (b & avx512) != avx512)
        return 2;
    return BUILT_DOT_PRODUCTS && (c & bit_AVX512VNNI) ? 4 : 3;
#elif defined(BUILDS_NEON_DOT)
    return !has_arm_dot_product() ? 1 : has_arm_i8mm() ? 3 : 2;
#else
    return 1;
#endif
}

/* A position in built_isas, or -1. */
static int choose_isa(sdk_instruction_set wanted) {
    int isa = count_runnable_isas() - 1;
    while (isa >= 0 && wanted != SDK_INSTRUCTION_SET_AUTO && built_isas[isa] != wanted)
        isa--;
    return isa;
}

static void pause_cpu(void) {
#if defined(BUILDS_X86)
    _mm_pause();
#elif defined(BUILDS_NEON)
    __asm__ volatile("yield");
#endif
}
