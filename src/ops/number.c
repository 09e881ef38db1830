#include "ops/number.h"

#include <math.h>

#include "core/error.h"

static bool holds(oar_dtype dtype, const oar_arg *number) {
    const double value = oar_real_of(number);
    if (dtype >= OAR_F16) {
        const oar_element element = oar_element_of(number, dtype);
        return isinf(value) || !isinf(oar_load_f64(&element, oar_real_part(dtype), 0));
    }
    const bool is_signed =
        dtype == OAR_I8 || dtype == OAR_I16 || dtype == OAR_I32 || dtype == OAR_I64;
    const double limit = dtype == OAR_BOOL ? 2 : ldexp(1, 8 * oar_dtype_size(dtype) - is_signed);
    return (number->kind == OAR_ARG_INT && dtype == OAR_I64) ||
           (value >= (is_signed ? -limit : 0) && value < limit && value == floor(value));
}

oar_status oar_check_number(const char *name, const oar_arg *number, oar_dtype dtype) {
    if (holds(dtype, number))
        return OAR_OK;
    return oar_fail(OAR_BAD_VALUE, "%s is %.17g, which %s cannot hold", name, oar_real_of(number),
                    oar_dtype_name(dtype));
}
