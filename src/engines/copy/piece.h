#pragma once

#include <stdint.h>

// A band of columns in a dense target that is seen as rows of bytes.
typedef struct oar_piece {
    const char *source; // for the first row
    int64_t pitch;      // in the source
    int64_t width;      // above 0
} oar_piece;
