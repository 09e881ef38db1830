#include "engines/search/search.h"
#include "ops/exact_ref.h"

oar_status oar_search_ref(const oar_call *call, const oar_search *s) {
    const oar_index_list sorter = oar_sorter_list(s);
    OAR_TRY(oar_check_each_index(call, &sorter));
    for (int64_t i = 0; i < s->rows * s->queries; i++) {
        const long double value = oar_load_exact(s->values, s->value_dtype, i);
        const int64_t row = i / s->queries * s->length;
        int64_t low = 0, high = s->length;
        while (low < high) {
            const int64_t middle = (low + high) / 2;
            const int64_t at =
                s->sorter ? oar_load_index(s->sorter, s->sorter_dtype, row + middle) : middle;
            const long double element = oar_load_exact(s->table, s->table_dtype, row + at);
            if (s->right ? !oar_is_below(value, element) : oar_is_below(element, value))
                low = middle + 1;
            else
                high = middle;
        }
        oar_store_f64(s->out, s->out_int32 ? OAR_I32 : OAR_I64, i, (double)low);
    }
    return OAR_OK;
}
