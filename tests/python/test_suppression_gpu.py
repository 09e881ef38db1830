"""Inputs that send the GPU's suppression down each of its routes, with the CPU as the judge."""

import importlib

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import oarlock
from backends import Own, available
from graphs import assert_replays

PLACES = [each for each in available() if each.values[0][0] is Own and each.values[0][1] != "cpu"]


@pytest.fixture(params=PLACES or [pytest.param(None, marks=pytest.mark.skip("no other device"))])
def device(request):
    place = request.param[1]
    if place.partition(":")[0] not in {kernel.device_kind for kernel in oarlock.kernels("nms")}:
        pytest.skip(f"{place} has no suppression kernels")
    return Own(place, place)


def is_simulated(device):
    return device.place.startswith("sim")


def corners(centres, sizes):
    return np.concatenate([centres - sizes / 2, centres + sizes / 2], -1).astype("float32")


def in_line(count, step, side=10):
    return corners(np.arange(count)[:, None] * [step, 0], np.full((count, 2), side))


def crowds(rng, count, each=30):
    objects = rng.integers(0, count // each + 1, count)
    centres = rng.uniform(0, 60 * (count / each + 1) ** 0.5, (count // each + 1, 2))[objects]
    sizes = rng.uniform(20, 100, (count // each + 1, 2))[objects]
    return corners(centres + rng.normal(0, 0.1, sizes.shape) * sizes, sizes)


def mixed(rng, count):
    """Sizes over many powers of two, on both sides of the origin, and some that are no boxes."""
    boxes = corners(rng.uniform(-2000, 2000, (count, 2)), 2 ** rng.uniform(-3, 10, (count, 1)))
    spoiled = rng.integers(0, boxes.size, count // 20)
    boxes.flat[spoiled] = rng.choice([np.nan, np.inf, -np.inf, 1e19, -1e30, 0], len(spoiled))
    return boxes


SCENES = {
    "crowds": crowds,
    # Lists of better boxes fill up, often with none that is kept.
    "throngs": lambda rng, count: crowds(rng, count, each=1000),
    "mixed": mixed,
    "identical": lambda _, count: in_line(count, 0),
}


def assert_as_on_cpu(device, run, *arrays):
    results, expected = run(*device.put(arrays)), run(*arrays)
    if not isinstance(expected, tuple):
        results, expected = (results,), (expected,)
    assert len(expected[0]) > 0
    for ours, theirs in zip(device.get(results), expected, strict=True):
        assert_array_equal(ours, theirs)


@pytest.mark.parametrize("scene", SCENES)
@pytest.mark.parametrize(
    ("top_k", "choices"),
    [
        (70, ["+suppress.blocks"]),
        (600, ["+suppress.blocks"]),
        (70, ["-suppress.blocks", "+suppress.counting", "-suppress.tree"]),
        (None, ["-suppress.counting", "-suppress.tree"]),
        (None, ["+suppress.tree"]),
    ],
)
def test_nms_keeps_what_the_cpu_keeps(device, rng, routes, scene, top_k, choices):
    boxes, scores = SCENES[scene](rng, 2100), rng.random(2100, "float32")
    with routes(*choices):
        kept = oarlock.nms(device.put(boxes), 0.5, device.put(scores), top_k=top_k)
    assert_array_equal(device.get(kept), oarlock.nms(boxes, 0.5, scores, top_k=top_k))


@pytest.mark.gpu
@pytest.mark.parametrize("scene", SCENES)
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("top_k", [None, 500, 3000])
def test_nms_of_more_boxes_than_are_linked_at_once(rng, scene, dtype, top_k):
    assert_as_on_cpu(
        Own("cuda:0", "cuda:0"),
        lambda boxes, scores: oarlock.nms(boxes, 0.5, scores, top_k=top_k),
        SCENES[scene](rng, 300_000).astype(dtype),
        rng.random(300_000, "float32"),
    )


@pytest.mark.parametrize("count", [333, 3001])
@pytest.mark.parametrize(("step", "period"), [(2, 2), (1.5, 3)])
def test_each_link_of_a_chain_waits_for_the_one_before(device, count, step, period):
    kept = oarlock.nms(device.put(in_line(count, step)), 0.5)
    assert_array_equal(device.get(kept), np.arange(0, count, period))


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("step", "side", "period"),
    [(2, 1, 1), (1.5, 10, 3), (0, 10, 400_000)],
    ids=["disjoint", "chain", "identical"],
)
def test_400000_boxes_of_equal_scores(step, side, period):
    device, count = Own("cuda:0", "cuda:0"), 400_000
    boxes, scores = device.put([in_line(count, step, side), np.ones(count, "float32")])
    assert_array_equal(device.get(oarlock.nms(boxes, 0.5, scores)), np.arange(0, count, period))


def test_a_box_outlives_any_number_of_suppressed_betters(device):
    """The first box suppresses all at 3, which the last two clash with; one also meets box 1000."""
    lefts = np.full(1100, 3, "float32")
    lefts[[0, 1000, -2, -1]] = 0, 8, 5.5, 4
    boxes = in_line(1100, 0) + np.outer(lefts, np.array([1, 0, 1, 0], "float32"))
    assert_array_equal(device.get(oarlock.nms(device.put(boxes), 0.5)), [0, 1000, 1099])


def test_more_categories_than_travel_with_one_launch(device, rng):
    listed = [int(category) << 33 for category in rng.permutation(900)[:600]]
    assert_as_on_cpu(
        device,
        lambda *tensors: oarlock.nms(tensors[0], 0.3, *tensors[1:], listed),
        crowds(rng, 2000, each=1000),
        rng.random(2000),
        rng.integers(0, 900, 2000) << 33,
    )


def classwise(rng, images=3, classes=4, count=500):
    boxes = np.stack([crowds(rng, count, each=10) for _ in range(images)])
    return [boxes, rng.random((images, classes, count), "float32") ** 4]


@pytest.mark.parametrize(
    ("shape", "top_k", "keep", "eta"),
    [
        ((1, 2, 2500), -1, -1, 1),  # by the whole device
        ((2, 9, 1100), -1, 900, 1),  # kept boxes in global memory
        ((1, 9, 2500), 2000, 50, 0.99),  # more candidates than are staged
        ((1100, 1, 3), -1, 2, 1),  # several images to a block
    ],
)
def test_multiclass_nms3_keeps_what_the_cpu_keeps(device, rng, shape, top_k, keep, eta):
    settings = None, 0.001, top_k, keep, 0.6, True, eta, -1
    assert_as_on_cpu(
        device, lambda *both: oarlock.multiclass_nms3(*both, *settings), *classwise(rng, *shape)
    )


@pytest.mark.parametrize("scene", SCENES)
@pytest.mark.parametrize("eta", [0, 0.9, 0.999, 0.9999, 1 - 2**-24])
def test_the_threshold_adapts_on_the_whole_device(device, rng, routes, scene, eta):
    settings = None, 0, -1, -1, 0.8, scene != "crowds", eta, -1
    with routes("-suppress.blocks", "+suppress.tree"):
        assert_as_on_cpu(
            device,
            lambda *both: oarlock.multiclass_nms3(*both, *settings),
            SCENES[scene](rng, 3100)[None],
            rng.random((1, 1, 3100), "float32"),
        )


def long_classes(device, rng, dtype="float32"):
    """Enough boxes for two rounds of merging, or for three. The simulator gets few that pass."""
    count, share = (140_000, 0.01) if is_simulated(device) else (4_300_000, 0.02)
    scores = rng.integers(1, 1000, (1, 2, count)) * (rng.random((1, 2, count)) < share)
    scores[..., 4000:4200] = 500
    scores = np.where(rng.random(scores.shape) < 0.01, np.nan, scores)
    return crowds(rng, count, each=1000)[None].astype(dtype), scores.astype(dtype)


@pytest.mark.parametrize(("top_k", "dtype"), [(-1, "float32"), (20, "float64"), (5000, "float32")])
def test_multiclass_nms3_of_very_long_classes(device, rng, top_k, dtype):
    settings = None, 0, top_k, 1000, 0.5, True, 1.0, 0 if top_k < 0 else -1
    assert_as_on_cpu(
        device,
        lambda *both: oarlock.multiclass_nms3(*both, *settings),
        *long_classes(device, rng, dtype),
    )


@pytest.mark.parametrize("keep", [-1, 1100])
def test_many_rows_of_one_image_go_in_the_order_of_the_input(device, rng, keep):
    counts = np.int32([1301, 0, 7, 1500]) * (1 if is_simulated(device) else 41)
    assert_as_on_cpu(
        device,
        lambda *tensors: oarlock.multiclass_nms3(*tensors, 0.3, -1, keep, 0.8, True, 1.0, 1),
        crowds(rng, 3 * counts.sum(), each=3).reshape(-1, 3, 4),
        rng.random((counts.sum(), 3), "float32"),
        counts,
    )


@pytest.mark.parametrize("top_k", [-1, 20])
def test_matrix_nms_of_very_long_classes(device, rng, top_k):
    boxes, scores = long_classes(device, rng)
    assert_as_on_cpu(
        device,
        lambda *both: oarlock.matrix_nms(*both, 0, 0, top_k, -1, False, 2.0, -1, True, True),
        boxes[:, :400_000],
        scores[..., :400_000],
    )


def test_matrix_nms_keeps_more_rows_than_a_block_ranks(device, rng):
    least = 0.5 if is_simulated(device) else 0
    assert_as_on_cpu(
        device,
        lambda *both: oarlock.matrix_nms(*both, least, 0, -1, -1, False, 2.0, -1, True, True),
        *classwise(rng, 2, 120, 300),
    )


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_yolo_box_post_of_very_many_cells(device, rng, dtype):
    side, least = (30, 0.88) if is_simulated(device) else (70, 0.2)
    maps = [rng.random((2, 2 * 8, side * k, side * k)).astype(dtype) for k in (1, 2, 4)]
    for each in maps:  # few of the second image's cells pass
        each[1, 4::8] *= least + 0.002
    settings = *[[30, 40, 50, 20]] * 3, 3, least, 32, 16, 8, True, 1.0, 0.45
    assert_as_on_cpu(
        device,
        lambda *tensors: oarlock.yolo_box_post(*tensors, *settings),
        *maps,
        np.full((2, 2), 32 * side, dtype),
        np.ones((2, 2), dtype),
    )


@pytest.mark.parametrize("suppression", ["none", "per-class"])
@pytest.mark.parametrize("most", [4100, 300_000])
def test_detect_with_room_for_very_many(device, rng, suppression, most):
    count = 2500 if is_simulated(device) else 100_000
    scores = rng.random((2, 2, count), "float32") * np.float32([1, 0.26])[:, None, None]
    options = {"suppression": suppression, "max_detections": most, "multi_label": True}
    assert_as_on_cpu(
        device,
        lambda *both: tuple(oarlock.detect(list(both), "ppyoloe", **options)),
        np.stack([crowds(rng, count)] * 2),
        scores,
    )


@pytest.mark.parametrize(
    "choices",
    [
        ["+suppress.blocks", "+suppress.parts"],
        ["+suppress.blocks", "-suppress.parts"],
        ["-suppress.blocks", "+suppress.counting"],
        ["-suppress.blocks", "-suppress.counting"],
    ],
)
def test_detect_by_each_route(device, rng, routes, choices):
    with routes(*choices):
        assert_as_on_cpu(
            device,
            lambda *both: tuple(oarlock.detect(list(both), "ppyoloe", max_detections=100)),
            crowds(rng, 900)[None],
            rng.random((1, 6, 900), "float32"),
        )


def proposal_inputs(rng, side=12):
    centres = np.mgrid[:side, :side][::-1].transpose(1, 2, 0)[:, :, None] * np.full((3, 1), 8)
    anchors = corners(centres, np.array([[32, 32], [24, 48], [48, 24]]))
    scores = rng.integers(0, 1000, (2, 3, side, side))
    deltas = rng.normal(0, 0.2, (2, 12, side, side))
    arrays = scores, deltas, np.full((2, 2), 8 * side), anchors, np.ones_like(anchors)
    return [np.ascontiguousarray(array, "float32") for array in arrays]


def test_proposals_of_tied_scores_among_many(device, rng):
    assert_as_on_cpu(
        device,
        lambda *tensors: oarlock.call("generate_proposals", *tensors, 1500, 600, 0.7, 20.0),
        *proposal_inputs(rng, side=70),
    )


def yolo_inputs(rng):
    maps = [rng.random((2, 2 * 8, side, side), "float32") for side in (3, 6, 12)]
    return [*maps, np.full((2, 2), 96, "float32"), np.ones((2, 2), "float32")]


def scored_boxes(count):
    return lambda rng: [crowds(rng, count), rng.random(count, "float32")]


def padded(name, *settings):
    return lambda *tensors: oarlock.call(name, *tensors, *settings, padded=True)[0]


def padded_nms(boxes, scores):
    return oarlock.nms(boxes, 0.5, scores, padded=True)[0]


CALLS = {
    "nms in a block": (padded_nms, scored_boxes(200)),
    "nms in a grid": (padded_nms, scored_boxes(3000)),
    "nms through a tree": (padded_nms, scored_boxes(60_000)),
    "multiclass_nms3": (padded("multiclass_nms3", None, 0.05, 200, 100), classwise),
    "multiclass_nms3 of long classes, adapting": (
        padded("multiclass_nms3", None, 0.05, -1, 3000, 0.7, True, 0.9999),
        lambda rng: classwise(rng, 1, 2, 40_000),
    ),
    "matrix_nms": (padded("matrix_nms", 0.05, 0.1, 200, 100), classwise),
    "generate_proposals": (padded("generate_proposals", 430, 420, 0.7), proposal_inputs),
    "yolo_box_post": (
        padded("yolo_box_post", *[[30, 40, 50, 20]] * 3, 3, 0.5, 32, 16, 8, True, 1.0, 0.45),
        yolo_inputs,
    ),
}


@pytest.mark.gpu
@pytest.mark.parametrize("name", CALLS)
def test_a_captured_call_follows_its_inputs(rng, name):
    run, draw = CALLS[name]
    assert_replays(run, run, lambda: draw(rng))


@pytest.mark.gpu
@pytest.mark.parametrize("name", CALLS)
def test_a_call_waits_for_its_inputs_on_a_side_stream(rng, name):
    torch = importlib.import_module("torch")
    run, draw = CALLS[name]
    arrays = draw(rng)
    sources = [torch.from_numpy(array).cuda() for array in arrays]
    tensors = [torch.zeros_like(source) for source in sources]
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(20_000_000)
        for tensor, source in zip(tensors, sources, strict=True):
            tensor.copy_(source)
        assert_array_equal(run(*tensors).cpu(), run(*arrays))
