// The search for tables whose elements have 8 bytes.
#define KEY_BITS 64
#include "engines/search/cpu/search_tmpl.h"
