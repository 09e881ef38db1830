#pragma once

#include "put.h"

// The updates of one line in the order of their bands of rows, and within a band in their own.
typedef struct oar_put_dealt {
    int32_t *rows, *numbers; // of each update
    int32_t *starts;         // of each band, and then the end
} oar_put_dealt;

// A band has 2^`band_bits` rows. The indices are dense, and they and the rows number below 2^31.
oar_status oar_put_deal(const oar_call *call, const oar_index_list *indices, int band_bits,
                        oar_put_dealt *dealt);
