/* Prints the most multiply-adds a second that one core can do, as lines of "INSTRUCTIONS TYPE RATE".
 * The loops keep enough independent sums to fill every multiplier, and touch no memory. */

#define _POSIX_C_SOURCE 200809L
#include <stdio.h>
#include <time.h>

enum { REPEATS = 20000, ATTEMPTS = 200 };

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

/* `step` makes a new `sum` from `a` and `b`. The compiler is told that `a` keeps changing, so it hoists
 * nothing. */
#define DEFINE_LOOP(name, features, Vector, sums, products, step)     \
    __attribute__((target(features))) static double name(void) {      \
        Vector a = {0}, b = {0}, totals[sums] = {{0}};                \
        __asm__ volatile("" : IN_REGISTER(b));                        \
        for (int repeat = 0; repeat < REPEATS; repeat++) {            \
            _Pragma("GCC unroll 32") for (int i = 0; i < sums; i++) { \
                Vector sum = totals[i];                               \
                __asm__ volatile("" : IN_REGISTER(a));                \
                sum = step;                                           \
                __asm__ volatile("" : IN_REGISTER(sum));              \
                totals[i] = sum;                                      \
            }                                                         \
        }                                                             \
        return (double)REPEATS * sums * products;                     \
    }

/* The best of many short attempts, since interruptions only ever slow one down. */
static void report(const char *label, double (*loop)(void)) {
    double best = 0;
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        double start = now(), products = loop(), rate = products / (now() - start);
        best = rate > best ? rate : best;
    }
    printf("%s %g\n", label, best);
}

#if defined(__x86_64__)
#include <cpuid.h>
#include <immintrin.h>
#define IN_REGISTER "+v"

DEFINE_LOOP(avx2_float, "avx2,fma", __m256, 12, 8, _mm256_fmadd_ps(a, b, sum))
DEFINE_LOOP(avx2_int8, "avx2", __m256i, 12, 32,
            _mm256_add_epi32(sum, _mm256_madd_epi16(_mm256_maddubs_epi16(a, b), b)))
DEFINE_LOOP(avx512_float, "avx512f", __m512, 16, 16, _mm512_fmadd_ps(a, b, sum))
DEFINE_LOOP(avx512_int8, "avx512f,avx512vnni", __m512i, 16, 64, _mm512_dpbusd_epi32(sum, a, b))

int main(void) {
    unsigned a, b = 0, c = 0, d;
    __get_cpuid_count(7, 0, &a, &b, &c, &d);
    if (b & bit_AVX2) {
        report("avx2 float", avx2_float);
        report("avx2 int8", avx2_int8);
    }
    if (b & bit_AVX512F)
        report("avx512 float", avx512_float);
    if (c & bit_AVX512VNNI)
        report("avx512 int8", avx512_int8);
}
#else
#include <arm_neon.h>
#include <sys/auxv.h>
#define IN_REGISTER "+w"

DEFINE_LOOP(neon_float, "neon", float32x4_t, 24, 4, vfmaq_f32(sum, a, b))
DEFINE_LOOP(neon_int8, "neon", int32x4_t, 24, 16,
            vpadalq_s16(sum, vmlal_high_s8(vmull_s8(vget_low_s8((int8x16_t)a), vget_low_s8((int8x16_t)b)),
                                           (int8x16_t)a, (int8x16_t)b)))
DEFINE_LOOP(dot_int8, "dotprod", int32x4_t, 24, 16, vdotq_s32(sum, (int8x16_t)a, (int8x16_t)b))
DEFINE_LOOP(i8mm_int8, "i8mm", int32x4_t, 24, 32, vmmlaq_s32(sum, (int8x16_t)a, (int8x16_t)b))

int main(void) {
    enum { HAS_DOT = 1 << 20, HAS_I8MM = 1 << 13 };
    report("neon float", neon_float);
    report("neon int8", neon_int8);
    if (getauxval(AT_HWCAP) & HAS_DOT)
        report("dot int8", dot_int8);
    if (getauxval(AT_HWCAP2) & HAS_I8MM)
        report("i8mm int8", i8mm_int8);
}
#endif
