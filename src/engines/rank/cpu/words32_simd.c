#define WORD_BITS 32
#define WORD_KERNELS oar_words32
#include "engines/rank/cpu/words_tmpl.h"
