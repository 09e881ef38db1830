// The thread's floating-point mode. The library computes in the standard one: subnormals count,
// results round to nearest and nothing traps.
#pragma once

#include <stdint.h>

typedef uint64_t oar_float_mode;

#ifdef __x86_64__

// MXCSR, whose six lowest bits only record exceptions.
#define OAR_STANDARD_FLOAT_MODE 0x1F80U
#define OAR_FLOAT_FLAGS 0x3FU

static inline oar_float_mode oar_float_mode_get(void) {
    uint32_t mode;
    __asm__ volatile("stmxcsr %0" : "=m"(mode));
    return mode;
}

static inline void oar_float_mode_set(oar_float_mode mode) {
    const uint32_t narrow = (uint32_t)mode;
    __asm__ volatile("ldmxcsr %0" : : "m"(narrow) : "memory");
}

#elif defined(__aarch64__)

#define OAR_STANDARD_FLOAT_MODE 0U
#define OAR_FLOAT_FLAGS 0U

static inline oar_float_mode oar_float_mode_get(void) {
    oar_float_mode mode;
    __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
    return mode;
}

static inline void oar_float_mode_set(oar_float_mode mode) {
    __asm__ volatile("msr fpcr, %0" : : "r"(mode) : "memory");
}

#else

#include <fenv.h>

// Standard C reaches only the direction of rounding.
#define OAR_STANDARD_FLOAT_MODE ((oar_float_mode)FE_TONEAREST)
#define OAR_FLOAT_FLAGS 0U

static inline oar_float_mode oar_float_mode_get(void) { return (oar_float_mode)fegetround(); }
static inline void oar_float_mode_set(oar_float_mode mode) { fesetround((int)mode); }

#endif

static inline int oar_float_mode_is_odd(oar_float_mode mode) {
    return (mode & ~(oar_float_mode)OAR_FLOAT_FLAGS) != OAR_STANDARD_FLOAT_MODE;
}

static inline oar_float_mode oar_float_mode_enter(void) {
    const oar_float_mode own = oar_float_mode_get();
    if (__builtin_expect(oar_float_mode_is_odd(own), 0))
        oar_float_mode_set(OAR_STANDARD_FLOAT_MODE);
    return own;
}

static inline void oar_float_mode_leave(const oar_float_mode *own) {
    if (__builtin_expect(oar_float_mode_is_odd(*own), 0))
        oar_float_mode_set(*own);
}

// Puts the thread in the standard mode until the end of the enclosing block.
#define OAR_STANDARD_FLOATS()                                                                      \
    __attribute__((cleanup(oar_float_mode_leave), unused)) const oar_float_mode own_float_mode =   \
        oar_float_mode_enter()
