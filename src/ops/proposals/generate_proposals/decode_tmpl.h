// Decoding the candidates that were selected, a vector at a time.
#define BOX LANE(box)
#define XYWH LANE(xywh)

LANE_FUNCTION XYWH LANE(four_at)(const LANE_SCALAR *columns) {
    const BOX four = LANE(boxes_at)(columns, PITCH);
    return (XYWH){four.x1, four.y1, four.x2, four.y2};
}

LANE_FUNCTION void LANE(gather_deltas)(LANE_SCALAR *columns, const oar_tensor *deltas,
                                       int64_t image, const int64_t *candidates, int64_t count) {
    const uint32_t anchors = (uint32_t)(deltas->shape[1] / 4);
    const int64_t plane = deltas->shape[2] * deltas->shape[3];
    const oar_dtype dtype = deltas->dtype;
    const void *data = oar_tensor_data(deltas);
    LANE(put_boxes)(columns + count / LANE_COUNT * LANE_COUNT, PITCH, (BOX){0});
    for (int64_t i = 0; i < count; i++) {
        const uint32_t cell = (uint32_t)candidates[i] / anchors,
                       anchor = (uint32_t)candidates[i] % anchors;
        const int64_t first = 4 * (image * anchors + anchor) * plane + cell;
        for (int k = 0; k < 4; k++)
            columns[k * PITCH + i] = LANE(element)(data, dtype, first + k * plane);
    }
}

static int64_t LANE(decode_proposals)(const oar_generate_proposals_args *args, int64_t image,
                                      const int64_t *candidates, int64_t count, LANE_SCALAR *boxes,
                                      int64_t *stayed) {
    const oar_tensor *sizes = args->img_size.tensor;
    const oar_dtype dtype = args->scores.tensor->dtype;
    const LANE_SCALAR height =
        (LANE_SCALAR)oar_load_f64(oar_tensor_data(sizes), sizes->dtype, 2 * image);
    const LANE_SCALAR width =
        (LANE_SCALAR)oar_load_f64(oar_tensor_data(sizes), sizes->dtype, 2 * image + 1);
    const LANE_SCALAR offset = (LANE_SCALAR)args->pixel_offset.integer;
    const LANE_SCALAR min_size = (LANE_SCALAR)args->min_size.real;
    int64_t left = 0;
    for (int64_t first = 0; first < count; first += BATCH) {
        const int64_t batch = oar_min_i64(count - first, BATCH);
        _Alignas(64) LANE_SCALAR anchors[4 * PITCH], variances[4 * PITCH], deltas[4 * PITCH];
        LANE(gather_boxes)
        (anchors, PITCH, oar_tensor_data(args->anchors.tensor), dtype, 4, candidates, first, batch);
        LANE(gather_boxes)
        (variances, PITCH, oar_tensor_data(args->variances.tensor), dtype, 4, candidates, first,
         batch);
        LANE(gather_deltas)(deltas, args->bbox_deltas.tensor, image, candidates + first, batch);
        uint64_t fitting = 0;
        for (int64_t i = 0; i < batch; i += LANE_COUNT) {
            BOX box = LANE(decode_deltas)(LANE(boxes_at)(anchors + i, PITCH),
                                          LANE(four_at)(deltas + i), LANE(four_at)(variances + i),
                                          offset, (LANE_SCALAR)OAR_PROPOSAL_MAX_LOG_GROWTH);
            box = LANE(clamp_box)(box, width - offset, height - offset);
            fitting |=
                (uint64_t)LANE_BITS(LANE(proposal_fits)(box, offset, min_size, width, height)) << i;
            LANE(put_boxes)(anchors + i, PITCH, box);
        }
        for (int64_t i = 0; i < batch; i++) {
            for (int corner = 0; corner < 4; corner++)
                boxes[4 * left + corner] = anchors[corner * PITCH + i];
            stayed[left] = candidates[first + i];
            left += (int64_t)(fitting >> i & 1);
        }
    }
    return left;
}

#undef BOX
#undef XYWH
