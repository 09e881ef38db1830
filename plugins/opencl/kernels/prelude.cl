// What <stdint.h> and math/shared.h give to the shared formulas elsewhere.
#pragma OPENCL FP_CONTRACT OFF
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#else
#define OAR_NO_F64
#endif

typedef char int8_t;
typedef uchar uint8_t;
typedef short int16_t;
typedef ushort uint16_t;
typedef int int32_t;
typedef uint uint32_t;
typedef long int64_t;
typedef ulong uint64_t;

#define OAR_SHARED static inline
#define oar_f32_bits as_uint
#define oar_f32_from_bits as_float
#define oar_f64_bits as_ulong
#define oar_f64_from_bits as_double

// A tensor comes as its buffer and an offset in bytes.
#define TENSOR(name) global char *name##_buffer, long name##_offset
#define DATA(type, name) ((global type *)(name##_buffer + name##_offset))

static inline long load_index(global const char *data, long width, long i) {
    return width == 4 ? ((global const int *)data)[i] : ((global const long *)data)[i];
}

// An element of `width` bytes, zero-extended.
static inline ulong load_bits(global const char *data, long width, long i) {
    return width == 1   ? ((global const uchar *)data)[i]
           : width == 2 ? ((global const ushort *)data)[i]
           : width == 4 ? ((global const uint *)data)[i]
                        : ((global const ulong *)data)[i];
}
