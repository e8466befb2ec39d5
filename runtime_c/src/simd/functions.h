/* Functions that are written once over any instruction set's vectors. */

#define vec_copy ISA(vec_copy)
#define vec_exp ISA(vec_exp)
#define vec_exp_of_negative ISA(vec_exp_of_negative)
#define vec_sigmoid ISA(vec_sigmoid)
#define vec_tanh ISA(vec_tanh)
#define vec_erf ISA(vec_erf)
#define vec_multiply_then_add ISA(vec_multiply_then_add)
#define vec_times_sigmoid ISA(vec_times_sigmoid)
#define vec_hard_swish ISA(vec_hard_swish)
#define vec_gelu ISA(vec_gelu)
#define vec_gelu_tanh ISA(vec_gelu_tanh)

/* For runs too short to be worth a call of memcpy. */
VECTOR_FUNCTION void vec_copy(float *to, const float *from, Index count) {
    for (Index i = 0; i < count; i += LANES)
        vec_store_first(to + i, vec_load_first(from + i, count - i, 0), count - i);
}

/* The highest power's coefficient comes first. */
VECTOR_FUNCTION Vec ISA(evaluate_polynomial)(Vec x, const float *coefficients, size_t count) {
    Vec sum = vec_splat(coefficients[0]);
    UNROLL for (size_t i = 1; i < count; i++) sum = vec_multiply_add(sum, x, vec_splat(coefficients[i]));
    return sum;
}

VECTOR_FUNCTION Vec ISA(with_sign_of)(Vec x, Vec positive) {
    return vec_if_less(x, vec_splat(0), vec_subtract(vec_splat(0), positive), positive);
}

/* Below this e^x is taken to be zero, since subnormal numbers are very slow on some processors. */
#define LEAST_EXPONENT -87.33f

/* e^x = 2^n e^r, where n is whole and r is within half of ln 2, so that a short Taylor series will do.
 * This finds n, and returns e^r. */
VECTOR_FUNCTION Vec ISA(split_exp)(Vec x, Vec *n) {
    static const float series[] = {1.f / 5040, 1.f / 720, 1.f / 120, 1.f / 24, 1.f / 6, 1.f / 2, 1, 1};
    *n = vec_round(vec_multiply(x, vec_splat(1.44269504f)));
    /* ln 2 comes in two parts, the first short enough that its product with n is exact. */
    Vec r = vec_multiply_add(*n, vec_splat(-0.693145752f), x);
    r = vec_multiply_add(*n, vec_splat(-1.42860677e-6f), r);
    return ISA(evaluate_polynomial)(r, series, COUNT_OF(series));
}

VECTOR_FUNCTION Vec vec_exp(Vec x) {
    const Vec least = vec_splat(LEAST_EXPONENT);
    Vec n, rest = ISA(split_exp)(vec_clamp(x, least, vec_splat(89)), &n);
    /* 2^128 is not a float, so the scaling is in two halves. */
    Vec half = vec_round(vec_multiply(n, vec_splat(0.5f)));
    Vec scaled = vec_multiply(rest, vec_power_of_two(half));
    return vec_if_less(x, least, vec_splat(0), vec_multiply(scaled, vec_power_of_two(vec_subtract(n, half))));
}

/* Quicker, where x is not above zero. */
VECTOR_FUNCTION Vec vec_exp_of_negative(Vec x) {
    const Vec least = vec_splat(LEAST_EXPONENT);
    Vec n, rest = ISA(split_exp)(vec_max(x, least), &n);
    return vec_if_less(x, least, vec_splat(0), vec_multiply(rest, vec_power_of_two(n)));
}

/* The exponential is only added to 1, so it may stop short of zero, and overflow a little early. */
VECTOR_FUNCTION Vec vec_times_sigmoid(Vec factor, Vec x) {
    Vec bounded = vec_clamp(vec_subtract(vec_splat(0), x), vec_splat(-80), vec_splat(88.7f));
    Vec n, rest = ISA(split_exp)(bounded, &n);
    return vec_divide(factor, vec_multiply_add(rest, vec_power_of_two(n), vec_splat(1)));
}

VECTOR_FUNCTION Vec vec_sigmoid(Vec x) { return vec_times_sigmoid(vec_splat(1), x); }

/* Near zero, this and vec_erf would subtract nearly equal numbers, so there they use a Taylor series. */
VECTOR_FUNCTION Vec vec_tanh(Vec x) {
    static const float series[] = {62.f / 2835, -17.f / 315, 2.f / 15, -1.f / 3, 1};
    Vec size = vec_abs(x), power = vec_exp(vec_multiply(size, vec_splat(-2)));
    Vec outer = vec_divide(vec_subtract(vec_splat(1), power), vec_add(vec_splat(1), power));
    Vec inner = vec_multiply(x, ISA(evaluate_polynomial)(vec_multiply(x, x), series, COUNT_OF(series)));
    return vec_if_less(size, vec_splat(0.3f), inner, ISA(with_sign_of)(x, outer));
}

/* Abramowitz and Stegun's formula 7.1.26, good to 1.5e-7. */
VECTOR_FUNCTION Vec vec_erf(Vec x) {
    static const float fit[] = {1.061405429f, -1.453152027f, 1.421413741f, -0.284496736f, 0.254829592f, 0};
    static const float series[] = {-1.f / 1320, 1.f / 216, -1.f / 42, 1.f / 10, -1.f / 3, 1};
    Vec size = vec_abs(x), square = vec_multiply(x, x);
    Vec t = vec_divide(vec_splat(1), vec_multiply_add(size, vec_splat(0.3275911f), vec_splat(1)));
    Vec tail = vec_multiply(ISA(evaluate_polynomial)(t, fit, COUNT_OF(fit)),
                            vec_exp(vec_subtract(vec_splat(0), square)));
    Vec inner = vec_multiply(vec_multiply(x, vec_splat(1.12837917f)),
                             ISA(evaluate_polynomial)(square, series, COUNT_OF(series)));
    return vec_if_less(size, vec_splat(0.5f), inner, ISA(with_sign_of)(x, vec_subtract(vec_splat(1), tail)));
}

/* Rounds twice, as the two operators that it stands for do: a floor or a comparison may come next. */
VECTOR_FUNCTION Vec vec_multiply_then_add(Vec a, Vec b, Vec addend) {
    Vec product = vec_multiply(a, b);
    KEEP_IN_REGISTER(product);
    return vec_add(product, addend);
}

VECTOR_FUNCTION Vec vec_hard_swish(Vec x, Vec scale, Vec shift) {
    Vec gate = vec_clamp(vec_add(x, vec_splat(3)), vec_splat(0), vec_splat(6));
    return vec_multiply_add(vec_multiply(x, vec_multiply(scale, vec_splat(1.f / 6))), gate, shift);
}

/* GELU is max(x, 0) less |x| times the normal distribution's tail beyond |x|. The tail's logarithm is nearly
 * a parabola, so this needs no division. Both polynomials are minimax fits, and the result is good to 3e-7,
 * and down to x = -5 also to 2e-4 of itself, which float16 results need. */
VECTOR_FUNCTION Vec vec_gelu(Vec x) {
    static const float log2_of_tail[] = {-7.21274887e-7f, 4.20988508e-5f, -8.0298353e-4f, 8.11633747e-3f,
                                         -0.0533739179f,  -0.458864808f,  -1.15115047f,   -1};
    static const float power_of_two[] = {1.32647352e-3f, 9.67151753e-3f, 0.0555073377f,
                                         0.24022242f,    0.693146978f,   1};
    Vec size = vec_clamp(vec_abs(x), vec_splat(0), vec_splat(10));
    Vec exponent = ISA(evaluate_polynomial)(size, log2_of_tail, COUNT_OF(log2_of_tail)),
        whole = vec_round(exponent);
    Vec fraction =
        ISA(evaluate_polynomial)(vec_subtract(exponent, whole), power_of_two, COUNT_OF(power_of_two));
    return vec_subtract(vec_if_less(x, vec_splat(0), vec_splat(0), x),
                        vec_multiply(vec_multiply(size, vec_power_of_two(whole)), fraction));
}

/* (1 + tanh u) / 2 is the sigmoid of 2u. */
VECTOR_FUNCTION Vec vec_gelu_tanh(Vec x) {
    const float slope = 1.59576912f;
    Vec factor = vec_multiply_add(vec_multiply(x, x), vec_splat(slope * 0.044715f), vec_splat(slope));
    return vec_times_sigmoid(x, vec_multiply(x, factor));
}
