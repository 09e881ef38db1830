// The search for tables whose elements have at most 4 bytes.
#define KEY_BITS 32
#include "engines/search/cpu/search_tmpl.h"
