// Matrix NMS of one class without the matrix: a vector of boxes meets each better box in turn.
#define BOX LANE(box)

// The least penalty of the vector of boxes at `i`, of which `lanes` exist. Records their worst
// overlaps, as those of all better boxes are.
LANE_FUNCTION LANE_REAL LANE(least_penalty)(LANE_SCALAR *columns, int64_t pitch, int64_t i,
                                            int lanes, oar_iou_variant variant, bool gaussian) {
    LANE_SCALAR *areas = columns + OAR_MATRIX_AREA * pitch,
                *worsts = columns + OAR_MATRIX_WORST * pitch;
    const BOX boxes = LANE(boxes_at)(columns + i, pitch);
    const LANE_REAL area = LANE(area)(boxes, variant), zero = LANE(splat)(0);
    LANE(put)(areas + i, area);
    LANE_REAL worst = zero, least = LANE(splat)(gaussian ? 0 : 1);
    // Only a box that touches one of these is worth the divisions. Listing them takes no branch.
    enum { LISTED = 256 };
    for (int64_t first = 0; first < i; first += LISTED) {
        int32_t touching[LISTED];
        int count = 0;
        for (int64_t j = first; j < oar_min_i64(first + LISTED, i); j++) {
            const BOX common = LANE(common_box)(boxes, LANE(box_at)(columns + j, pitch));
            touching[count] = (int32_t)j;
            count += LANE_BITS(LANE(is_upright)(common)) != 0;
        }
        for (int k = 0; k < count; k++) {
            const int64_t j = touching[k];
            const LANE_REAL iou = LANE(iou)(boxes, area, LANE(box_at)(columns + j, pitch),
                                            LANE(splat)(areas[j]), variant);
            worst = LANE(max)(iou, worst);
            least = LANE(min)(LANE(penalty)(iou, LANE(splat)(worsts[j]), gaussian), least);
        }
    }

    // Among themselves, where an IoU of 0 stands in for the boxes that are not better.
    const LANE_REAL lane = LANE(lane_numbers)();
    LANE_REAL ious[LANE_COUNT];
    for (int j = 0; j < lanes - 1; j++) {
        const LANE_REAL iou = LANE(iou)(boxes, area, LANE(box_at)(columns + i + j, pitch),
                                        LANE(splat)(areas[i + j]), variant);
        ious[j] = LANE(select)(LANE(lt)(LANE(splat)((LANE_SCALAR)j), lane), iou, zero);
        worst = LANE(max)(ious[j], worst);
    }
    LANE(put)(worsts + i, worst);
    for (int j = 0; j < lanes - 1; j++)
        least = LANE(min)(LANE(penalty)(ious[j], LANE(splat)(worsts[i + j]), gaussian), least);
    return least;
}

// Whether `most` of the new scores beat whatever `next`, or a worse score, may decay to.
LANE_FUNCTION bool LANE(is_settled)(const LANE_SCALAR *scores, int64_t count, int64_t most,
                                    LANE_SCALAR next) {
    if (count < most || next < 0)
        return false;
    int64_t better = 0;
    for (int64_t i = 0; i < count; i++)
        better += scores[i] >= next;
    return better >= most;
}

static int64_t LANE(decay_class)(const oar_matrix_settings *settings, const oar_boxes *boxes,
                                 int64_t *indices, LANE_SCALAR *scores, int64_t count,
                                 LANE_SCALAR *columns) {
    const int64_t pitch = oar_matrix_pitch(count);
    const bool gaussian = settings->gaussian;
    const LANE_SCALAR post_threshold = (LANE_SCALAR)settings->post_threshold;
    LANE(gather_boxes)
    (columns, pitch, boxes->data, settings->dtype, boxes->stride, indices, 0, count);
    int64_t left = 0;
    for (int64_t i = 0;
         i < count && !LANE(is_settled)(scores, left, settings->most_rows, scores[i]);
         i += LANE_COUNT) {
        const int lanes = (int)oar_min_i64(count - i, LANE_COUNT);
        // The gate only turns NaN into 0, and neither lowers a score.
        const LANE_REAL least =
            settings->variant == OAR_IOU_PIXELS
                ? LANE(least_penalty)(columns, pitch, i, lanes, OAR_IOU_PIXELS, gaussian)
                : LANE(least_penalty)(columns, pitch, i, lanes, OAR_IOU_PLAIN, gaussian);
        const LANE_REAL decay = LANE(decay)(least, gaussian, (LANE_SCALAR)settings->sigma);
        for (int lane = 0; lane < lanes; lane++) {
            const LANE_SCALAR score = scores[i + lane] * decay[lane];
            scores[left] = score;
            indices[left] = indices[i + lane];
            left += score > post_threshold;
        }
    }
    return left;
}

#undef BOX
