#define WORD_BITS 64
#define WORD_KERNELS oar_words64
#include "engines/rank/cpu/words_tmpl.h"
