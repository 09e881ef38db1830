#pragma once

#include "args.h"
#include "simd/dispatch.h"

// Decodes `count` of an image's candidates. Those that stay go to `boxes`, of the type computed in,
// and their numbers to `stayed`, which may be `candidates` or lie before it. Counts them.
typedef int64_t oar_decode_proposals_fn(const oar_generate_proposals_args *args, int64_t image,
                                        const int64_t *candidates, int64_t count, void *boxes,
                                        int64_t *stayed);
OAR_SIMD_DECLARE(oar_decode_proposals_fn, oar_decode_proposals);
