// The typed call of detect, and its heads.
#include "test.h"

// Two cells of (x, y, width, height) and two classes, as (q - 10) / 4.
static const uint8_t rows[2][6] = {{50, 50, 42, 42, 13, 10}, {50, 54, 42, 42, 10, 12}};

TEST(a_head_of_ones_own_reads_a_quantized_output) {
    const oar_tensor output = VIEW(rows, OAR_U8, 1, 2, 6);
    oar_head head = {.layout = "[B, N, box+classes]", .box_coding = OAR_BOX_CENTRE};
    oar_detect_options options = oar_detect_defaults();
    options.max_detections = 2;
    options.scales = (const double[]){0.25};
    options.zero_points = (const int64_t[]){10};
    float boxes[2][4], scores[2];
    int64_t labels[2], indices[2];
    int32_t count = 0;
    oar_detections found = {VIEW(boxes, OAR_F32, 1, 2, 4), VIEW(scores, OAR_F32, 1, 2),
                            VIEW(labels, OAR_I64, 1, 2), VIEW(indices, OAR_I64, 1, 2),
                            VIEW(&count, OAR_I32, 1)};
    EXPECT_OK(oar_detect(NULL, &output, 1, &head, &options, &found));
    EXPECT(count == 2 && scores[0] == 0.75F && scores[1] == 0.5F && labels[1] == 1);
    EXPECT(boxes[1][0] == 6 && boxes[1][1] == 7 && boxes[1][2] == 14 && boxes[1][3] == 15);

    head.suppression = OAR_SUPPRESS_AGNOSTIC;
    EXPECT_OK(oar_detect(NULL, &output, 1, &head, &options, &found));
    EXPECT(count == 1 && indices[0] == 0 && indices[1] == -1);

    options.classes = (const int64_t[]){1};
    options.class_count = 1;
    EXPECT_OK(oar_detect(NULL, &output, 1, &head, &options, &found));
    EXPECT(count == 1 && indices[0] == 1);
}

TEST(every_preset_is_found_by_its_name) {
    int32_t count = 0;
    for (const oar_head *head; (head = oar_head_at(count)); count++)
        EXPECT(oar_head_find(head->name) == head);
    EXPECT(count > 0 && !oar_head_at(-1) && !oar_head_find("yolo") && !oar_head_find(NULL));
}

TEST(an_unknown_name_is_told_with_the_known_ones) {
    const oar_tensor output = VIEW(rows, OAR_U8, 1, 2, 6);
    oar_detections found = {0};
    EXPECT_ERROR(oar_detect(NULL, &output, 1, oar_head_find("yolov11"), NULL, &found),
                 OAR_BAD_VALUE, "detect", "'yolov11'", "yolo11", "rfdetr");
}

TEST(a_named_head_takes_its_other_export_without_a_batch_or_a_limit) {
    static const float values[2][6] = {{0, 0, 8, 8, 0.5F, 3}, {0, 0, 8, 9, 0.75F, 3}};
    const oar_tensor output = VIEW(values, OAR_F32, 2, 6);
    oar_detect_options options = oar_detect_defaults();
    options.max_detections = -1;
    float boxes[2][4], scores[2];
    int64_t labels[2], indices[2];
    int32_t count = 0;
    oar_detections found = {VIEW(boxes, OAR_F32, 1, 2, 4), VIEW(scores, OAR_F32, 1, 2),
                            VIEW(labels, OAR_I64, 1, 2), VIEW(indices, OAR_I64, 1, 2),
                            VIEW(&count, OAR_I32, 1)};
    EXPECT_OK(oar_detect(NULL, &output, 1, oar_head_find("yolo26"), &options, &found));
    EXPECT(count == 2 && labels[0] == 3 && indices[0] == 1 && boxes[0][3] == 9);
}

TEST(a_broken_head_is_refused) {
    static const float values[9 * 6];
    const oar_tensor output = VIEW(values, OAR_F32, 1, 9, 6);
    oar_detections found = {0};
    oar_head head = {0};
    EXPECT_ERROR(oar_detect(NULL, &output, 1, NULL, NULL, &found), OAR_BAD_VALUE, "detect", "head");
    EXPECT_ERROR(oar_detect(NULL, &output, 1, &head, NULL, &found), OAR_BAD_VALUE, "layout");
    head = *oar_head_find("yolox");
    EXPECT_ERROR(oar_detect(NULL, &output, 1, &head, NULL, NULL), OAR_BAD_VALUE, "detections");
    EXPECT_ERROR(oar_detect(NULL, &output, 1, &head, NULL, &found), OAR_BAD_VALUE, "input_size");
    head.box_coding = OAR_BOX_CODING_COUNT;
    EXPECT_ERROR(oar_detect(NULL, &output, 1, &head, NULL, &found), OAR_BAD_VALUE, "box_coding");
    head.strides = NULL;
    EXPECT_ERROR(oar_detect(NULL, &output, 1, &head, NULL, &found), OAR_BAD_TYPE, "strides");
    EXPECT(!found.boxes.data);
}
