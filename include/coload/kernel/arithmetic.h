/* Part of <coload/kernel.h>: <math.h>, and CUDA's own arithmetic functions. What the hardware does exactly
 * needs no library; the rest calls the vendor's, which `coload build` links only then. */

/* A list of parameters of type T, and the arguments that pass them on. */
#define __COLOAD_PARAMS_X(T) (T x)
#define __COLOAD_PARAMS_XY(T) (T x, T y)
#define __COLOAD_PARAMS_XYZ(T) (T x, T y, T z)
#define __COLOAD_PARAMS_XN(T) (T x, int n)
#define __COLOAD_ARGUMENTS_X (x)
#define __COLOAD_ARGUMENTS_XY (x, y)
#define __COLOAD_ARGUMENTS_XYZ (x, y, z)
#define __COLOAD_ARGUMENTS_XN (x, n)

#define __COLOAD_FUNCTION(result, name, parameters, value)                                                   \
    __COLOAD_INLINE result name parameters {                                                                 \
        return value;                                                                                        \
    }

#ifndef __COLOAD_HOST__

/* C++ also has the function for float under the name for double. */
#ifdef __cplusplus
#define __COLOAD_FLOAT_OVERLOAD(name, list)                                                                  \
    template <typename T, typename = char[__is_same(T, float) ? 1 : -1]>                                     \
    __COLOAD_FUNCTION(T, name, __COLOAD_PARAMS_##list(T), name##f __COLOAD_ARGUMENTS_##list)
#else
#define __COLOAD_FLOAT_OVERLOAD(name, list)
#endif

#define __COLOAD_PAIR(name, list, for_float, for_double)                                                     \
    __COLOAD_FUNCTION(float, name##f, __COLOAD_PARAMS_##list(float), for_float __COLOAD_ARGUMENTS_##list)    \
    __COLOAD_FUNCTION(double, name, __COLOAD_PARAMS_##list(double), for_double __COLOAD_ARGUMENTS_##list)    \
    __COLOAD_FLOAT_OVERLOAD(name, list)

#define __COLOAD_BUILT_IN(name, list) __COLOAD_PAIR(name, list, __builtin_##name##f, __builtin_##name)

#ifdef __COLOAD_SIGNATURES_ONLY__ /* This build never runs, so it can do without the library. */
#define __COLOAD_FROM_LIBRARY(name, list) __COLOAD_PAIR(name, list, (float), (double))
#else
#define __COLOAD_FROM_LIBRARY(name, list)                                                                    \
    __COLOAD_EXTERN float __COLOAD_LIBRARY(name, f, 32) __COLOAD_PARAMS_##list(float);                       \
    __COLOAD_EXTERN double __COLOAD_LIBRARY(name, , 64) __COLOAD_PARAMS_##list(double);                      \
    __COLOAD_PAIR(name, list, __COLOAD_LIBRARY(name, f, 32), __COLOAD_LIBRARY(name, , 64))
#endif

__COLOAD_BUILT_IN(ceil, X)
__COLOAD_BUILT_IN(fabs, X)
__COLOAD_BUILT_IN(floor, X)
__COLOAD_BUILT_IN(nearbyint, X)
__COLOAD_BUILT_IN(rint, X)
__COLOAD_BUILT_IN(round, X)
__COLOAD_BUILT_IN(sqrt, X)
__COLOAD_BUILT_IN(trunc, X)
__COLOAD_BUILT_IN(copysign, XY)
__COLOAD_BUILT_IN(fmax, XY)
__COLOAD_BUILT_IN(fmin, XY)
__COLOAD_BUILT_IN(fma, XYZ)

__COLOAD_FROM_LIBRARY(acos, X)
__COLOAD_FROM_LIBRARY(acosh, X)
__COLOAD_FROM_LIBRARY(asin, X)
__COLOAD_FROM_LIBRARY(asinh, X)
__COLOAD_FROM_LIBRARY(atan, X)
__COLOAD_FROM_LIBRARY(atanh, X)
__COLOAD_FROM_LIBRARY(cbrt, X)
__COLOAD_FROM_LIBRARY(cos, X)
__COLOAD_FROM_LIBRARY(cosh, X)
__COLOAD_FROM_LIBRARY(erf, X)
__COLOAD_FROM_LIBRARY(erfc, X)
__COLOAD_FROM_LIBRARY(exp, X)
__COLOAD_FROM_LIBRARY(exp10, X)
__COLOAD_FROM_LIBRARY(exp2, X)
__COLOAD_FROM_LIBRARY(expm1, X)
__COLOAD_FROM_LIBRARY(lgamma, X)
__COLOAD_FROM_LIBRARY(log, X)
__COLOAD_FROM_LIBRARY(log10, X)
__COLOAD_FROM_LIBRARY(log1p, X)
__COLOAD_FROM_LIBRARY(log2, X)
__COLOAD_FROM_LIBRARY(logb, X)
__COLOAD_FROM_LIBRARY(sin, X)
__COLOAD_FROM_LIBRARY(sinh, X)
__COLOAD_FROM_LIBRARY(tan, X)
__COLOAD_FROM_LIBRARY(tanh, X)
__COLOAD_FROM_LIBRARY(tgamma, X)
__COLOAD_FROM_LIBRARY(atan2, XY)
__COLOAD_FROM_LIBRARY(fdim, XY)
__COLOAD_FROM_LIBRARY(fmod, XY)
__COLOAD_FROM_LIBRARY(hypot, XY)
__COLOAD_FROM_LIBRARY(nextafter, XY)
__COLOAD_FROM_LIBRARY(pow, XY)
__COLOAD_FROM_LIBRARY(remainder, XY)
__COLOAD_FROM_LIBRARY(ldexp, XN)
__COLOAD_FROM_LIBRARY(scalbn, XN)

#define __COLOAD_DERIVED(T, f)                                                                               \
    __COLOAD_FUNCTION(long, lrint##f, (T x), (long)rint##f(x))                                               \
    __COLOAD_FUNCTION(long, lround##f, (T x), (long)round##f(x))                                             \
    __COLOAD_FUNCTION(long long, llrint##f, (T x), (long long)rint##f(x))                                    \
    __COLOAD_FUNCTION(long long, llround##f, (T x), (long long)round##f(x))                                  \
    __COLOAD_OVERLOAD bool isnan(T x) {                                                                      \
        return __builtin_isnan(x);                                                                           \
    }                                                                                                        \
    __COLOAD_OVERLOAD bool isinf(T x) {                                                                      \
        return __builtin_isinf(x);                                                                           \
    }                                                                                                        \
    __COLOAD_OVERLOAD bool isfinite(T x) {                                                                   \
        return __builtin_isfinite(x);                                                                        \
    }                                                                                                        \
    __COLOAD_OVERLOAD bool signbit(T x) {                                                                    \
        return __builtin_signbit(x);                                                                         \
    }                                                                                                        \
    __COLOAD_INLINE void sincos##f(T x, T *out_sine, T *out_cosine) {                                        \
        *out_sine = sin##f(x);                                                                               \
        *out_cosine = cos##f(x);                                                                             \
    }                                                                                                        \
    __COLOAD_INLINE T modf##f(T x, T *out_whole) {                                                           \
        *out_whole = trunc##f(x);                                                                            \
        return copysign##f(isinf(x) ? 0 : x - *out_whole, x);                                                \
    }                                                                                                        \
    __COLOAD_INLINE T frexp##f(T x, int *out_exponent) {                                                     \
        *out_exponent = x != 0 && isfinite(x) ? (int)logb##f(x) + 1 : 0;                                     \
        return ldexp##f(x, -*out_exponent);                                                                  \
    }

__COLOAD_DERIVED(float, f)
__COLOAD_DERIVED(double, )

__COLOAD_FUNCTION(int, abs, (int x), x < 0 ? -x : x)
__COLOAD_FUNCTION(long, labs, (long x), x < 0 ? -x : x)
__COLOAD_FUNCTION(long long, llabs, (long long x), x < 0 ? -x : x)

#ifdef __cplusplus
__COLOAD_FUNCTION(long, abs, (long x), labs(x))
__COLOAD_FUNCTION(long long, abs, (long long x), llabs(x))
__COLOAD_FUNCTION(float, abs, (float x), fabsf(x))
__COLOAD_FUNCTION(double, abs, (double x), fabs(x))
#endif

#ifndef M_PI
#define INFINITY __builtin_inff()
#define NAN __builtin_nanf("")
#define M_E 2.718281828459045
#define M_LN2 0.6931471805599453
#define M_PI 3.141592653589793
#define M_SQRT2 1.4142135623730951
#endif

#endif

#define __COLOAD_MIN_MAX(result, A, B)                                                                       \
    __COLOAD_OVERLOAD result min(A a, B b) {                                                                 \
        return __builtin_elementwise_min((result)a, (result)b);                                              \
    }                                                                                                        \
    __COLOAD_OVERLOAD result max(A a, B b) {                                                                 \
        return __builtin_elementwise_max((result)a, (result)b);                                              \
    }

/* Operands of two types meet in the wider one, as in CUDA. */
#define __COLOAD_MIN_MAX_FAMILY(narrow, wide)                                                                \
    __COLOAD_MIN_MAX(narrow, narrow, narrow)                                                                 \
    __COLOAD_MIN_MAX(wide, narrow, wide)                                                                     \
    __COLOAD_MIN_MAX(wide, wide, narrow)                                                                     \
    __COLOAD_MIN_MAX(wide, wide, wide)

__COLOAD_MIN_MAX_FAMILY(int, unsigned)
__COLOAD_MIN_MAX_FAMILY(long, unsigned long)
__COLOAD_MIN_MAX_FAMILY(long long, unsigned long long)
__COLOAD_MIN_MAX_FAMILY(float, double)

__COLOAD_FUNCTION(float, rsqrtf, (float x), __coload_rsqrt(x))
__COLOAD_FUNCTION(double, rsqrt, (double x), 1 / sqrt(x))

/* The hardware's approximations. */
#ifndef __COLOAD_HOST__
__COLOAD_FUNCTION(float, __sinf, (float x), __coload_sin(x))
__COLOAD_FUNCTION(float, __cosf, (float x), __coload_cos(x))
__COLOAD_FUNCTION(float, __expf, (float x), __coload_exp2(x * 1.44269504f))
__COLOAD_FUNCTION(float, __log2f, (float x), __coload_log2(x))
__COLOAD_FUNCTION(float, __logf, (float x), __coload_log2(x) * 0.693147181f)
__COLOAD_FUNCTION(float, __powf, (float x, float y), __coload_exp2(y *__coload_log2(x)))
#endif
__COLOAD_FUNCTION(float, __fdividef, (float x, float y), __coload_divide(x, y))
__COLOAD_FUNCTION(float, __saturatef, (float x), fminf(fmaxf(x, 0), 1))

__COLOAD_FUNCTION(int, __popc, (unsigned x), __builtin_popcount(x))
__COLOAD_FUNCTION(int, __popcll, (unsigned long long x), __builtin_popcountll(x))
__COLOAD_FUNCTION(int, __clz, (unsigned x), x ? __builtin_clz(x) : 32)
__COLOAD_FUNCTION(int, __clzll, (unsigned long long x), x ? __builtin_clzll(x) : 64)
__COLOAD_FUNCTION(int, __ffs, (int x), __builtin_ffs(x))
__COLOAD_FUNCTION(int, __ffsll, (long long x), __builtin_ffsll(x))
__COLOAD_FUNCTION(unsigned, __brev, (unsigned x), __builtin_bitreverse32(x))
__COLOAD_FUNCTION(unsigned long long, __brevll, (unsigned long long x), __builtin_bitreverse64(x))
__COLOAD_FUNCTION(int, __mulhi, (int x, int y), (int)((int64_t)x * y >> 32))
__COLOAD_FUNCTION(unsigned, __umulhi, (unsigned x, unsigned y), (unsigned)((uint64_t)x * y >> 32))
__COLOAD_FUNCTION(unsigned long long, __umul64hi, (uint64_t x, uint64_t y),
                  (uint64_t)((__uint128_t)x * y >> 64))

/* Each of the selector's low four nibbles picks one of the eight bytes of y and x. */
__COLOAD_INLINE unsigned __byte_perm(unsigned x, unsigned y, unsigned selector) {
    uint64_t bytes = (uint64_t)y << 32 | x;
    unsigned result = 0;
    for (int i = 0; i < 4; i++)
        result |= (unsigned)(uint8_t)(bytes >> 8 * (selector >> 4 * i & 7)) << 8 * i;
    return result;
}

__COLOAD_FUNCTION(int, __float_as_int, (float x), __builtin_bit_cast(int, x))
__COLOAD_FUNCTION(unsigned, __float_as_uint, (float x), __builtin_bit_cast(unsigned, x))
__COLOAD_FUNCTION(float, __int_as_float, (int x), __builtin_bit_cast(float, x))
__COLOAD_FUNCTION(float, __uint_as_float, (unsigned x), __builtin_bit_cast(float, x))
__COLOAD_FUNCTION(long long, __double_as_longlong, (double x), __builtin_bit_cast(long long, x))
__COLOAD_FUNCTION(double, __longlong_as_double, (long long x), __builtin_bit_cast(double, x))
