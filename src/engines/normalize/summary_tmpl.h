// What is known of a line, or of a part of one. Its sums are taken about a centre, so that they
// neither overflow nor cancel.
//
//                centre              drift               spread
//   softmaxes    the greatest value                      sum of exp(x - centre)
//   standard     close to the mean   sum of x - centre   sum of (x - centre)^2
//   rms          0                                       sum of x^2
typedef struct LANE(summary) {
    LANE_REAL count, centre, drift, spread;
} LANE(summary);

// A line's map is (d - offset) * scale + shift, where d is x - centre, or for softmax its exp.
typedef struct LANE(norm) {
    LANE_REAL centre, offset, scale, shift;
} LANE(norm);

// The centre of no values. It is finite, so that a part that is all -inf has a spread of 0.
LANE_FUNCTION LANE_REAL LANE(first_centre)(oar_norm_kind kind) {
    const LANE_SCALAR lowest = (LANE_SCALAR)(sizeof(LANE_SCALAR) == 8 ? -DBL_MAX : -FLT_MAX);
    return LANE(splat)(oar_norm_is_softmax(kind) ? lowest : 0);
}

LANE_FUNCTION LANE(summary) LANE(recentred)(oar_norm_kind kind, LANE(summary) s, LANE_REAL centre) {
    const LANE_REAL move = s.centre - centre;
    if (oar_norm_is_softmax(kind)) {
        s.spread *= LANE(exp)(move);
    } else {
        s.spread += move * (2 * s.drift + s.count * move);
        s.drift += s.count * move;
    }
    s.centre = centre;
    return s;
}

LANE_FUNCTION LANE(summary) LANE(merged)(oar_norm_kind kind, LANE(summary) a, LANE(summary) b) {
    const LANE_REAL count = a.count + b.count;
    const LANE_REAL centre =
        oar_norm_is_softmax(kind)
            ? LANE(max)(a.centre, b.centre)
            : a.centre + (b.centre - a.centre) *
                             LANE(rough_ratio)(b.count, LANE(max)(count, LANE(splat)(1)));
    a = LANE(recentred)(kind, a, centre);
    b = LANE(recentred)(kind, b, centre);
    const LANE(summary) both = {count, centre, a.drift + b.drift, a.spread + b.spread};
    return both;
}

LANE_FUNCTION LANE(norm) LANE(norm_of)(oar_norm_kind kind, LANE(summary) s, LANE_SCALAR epsilon) {
    const LANE_REAL zero = LANE(splat)(0);
    LANE(norm) norm = {s.centre, zero, LANE(splat)(1), -zero}; // adding -0 changes nothing
    if (kind == OAR_NORM_SOFTMAX) {
        norm.scale = LANE(rough_ratio)(LANE(splat)(1), s.spread);
    } else if (kind == OAR_NORM_LOG_SOFTMAX) {
        norm.offset = LANE(log_abs)(s.spread);
    } else {
        if (kind == OAR_NORM_STANDARD)
            norm.offset = s.drift / s.count;
        const LANE_REAL variance = LANE(rough_ratio)(s.spread, s.count) - norm.offset * norm.offset;
        norm.scale = LANE(inverse_root)(LANE(max)(zero, variance) + epsilon);
    }
    return norm;
}
