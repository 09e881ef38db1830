"""How the CPU kernels' speed grows with threads, on large cases and on small ones."""

import os

import numpy as np

import oarlock
from bench import timing
from bench.operators import suite_of

CASES = {
    "argsort": ["30000 float32", "3000000 float32", "10000x256 float32"],
    "topk": ["16x8400 float32, k 300", "10000000 float32, k 100", "100000x256 float32, k 8"],
    "searchsorted": ["10,000 in 1,000 float32", "1,000,000 in 30,000 float64"],
    "yolo_box_head": ["1x255x13x13 float32", "32x255x76x76 float16"],
    "box_iou": ["3000 by 3000 float32"],
    "nms": ["30000 crowds"],
    "matrix_nms": ["1x80x8400 uniform, linear"],
    "multiclass_nms3": ["1x80x8400 sparse, 1000 to 300", "1x80x8400 uniform, 1000 to 300"],
    "roi_align": ["1x256x100x152 float32, 1000 boxes of 4-36 px to 7x7 2x2 samples"],
    "letterbox": [
        "1x480x640x3 to 640x640 center float32 NCHW",
        "16x720x1280x3 to 512x512 center uint8 NHWC",
    ],
    "detect": [
        "yolov8 float32, 1 at 640x640, score 0.25",
        "yolov8 float32, 32 at 640x640, score 0.001",
    ],
}


def main() -> None:
    counts = [1 << power for power in range(len(os.sched_getaffinity(0)).bit_length())]
    print("| Operator | Case | 1 thread, us |", *(f"{count} |" for count in counts[1:]))
    print("|", *["--- |"] * (2 + len(counts)))
    for operator, names in CASES.items():
        cases = {c.name: c for c in suite_of(operator).cases()}
        for name in names:
            contest, times = cases[name].build(np.random.default_rng(0)), []
            for count in counts:
                oarlock.set_num_threads(count)
                times.append(timing.time_in_c(contest.ours, contest.inputs, 0.05))
            gains = (f"{times[0] / time:.1f}x |" for time in times[1:])
            print(f"| {operator} | {name} | {times[0] * 1e6:,.0f} |", *gains, flush=True)


if __name__ == "__main__":
    main()
