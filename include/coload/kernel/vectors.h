/* Part of <coload/kernel.h>: float2, uchar4, dim3 and their kin, aligned as in CUDA. */

#define __COLOAD_VECTORS(name, T)                                                                            \
    typedef struct __align__(2 * sizeof(T)) name##2 {                                                        \
        T x, y;                                                                                              \
    }                                                                                                        \
    name##2;                                                                                                 \
    typedef struct name##3 {                                                                                 \
        T x, y, z;                                                                                           \
    }                                                                                                        \
    name##3;                                                                                                 \
    typedef struct __align__(sizeof(T) < 4 ? 4 * sizeof(T) : 16) name##4 {                                   \
        T x, y, z, w;                                                                                        \
    }                                                                                                        \
    name##4;                                                                                                 \
    __COLOAD_INLINE __host__ name##2 make_##name##2(T x, T y) {                                              \
        return (name##2){x, y};                                                                              \
    }                                                                                                        \
    __COLOAD_INLINE __host__ name##3 make_##name##3(T x, T y, T z) {                                         \
        return (name##3){x, y, z};                                                                           \
    }                                                                                                        \
    __COLOAD_INLINE __host__ name##4 make_##name##4(T x, T y, T z, T w) {                                    \
        return (name##4){x, y, z, w};                                                                        \
    }

__COLOAD_VECTORS(char, signed char)
__COLOAD_VECTORS(uchar, unsigned char)
__COLOAD_VECTORS(short, short)
__COLOAD_VECTORS(ushort, unsigned short)
__COLOAD_VECTORS(int, int)
__COLOAD_VECTORS(uint, unsigned)
__COLOAD_VECTORS(longlong, long long)
__COLOAD_VECTORS(ulonglong, unsigned long long)
__COLOAD_VECTORS(float, float)
__COLOAD_VECTORS(double, double)

typedef uint3 dim3;
