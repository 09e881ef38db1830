"""None as a limit, and what a call without limits costs."""

import importlib
import io
import re
import threading
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import oarlock
import scenery

# More than any default limit.
COUNT = 6100
BOXES = np.float32([0, 0, 4, 4]) + 8 * np.float32(np.divmod(np.arange(COUNT), 100) * 2).T
SCORES = np.linspace(1, 0.5, COUNT, dtype=np.float32)
ONE_CLASS = BOXES[None], SCORES[None, None]
LEVEL = (
    SCORES.reshape(1, COUNT, 1, 1),
    np.zeros((1, 4 * COUNT, 1, 1), np.float32),
    np.float32([[1000, 1000]]),
    BOXES,
    np.ones_like(BOXES),
)
CLASS_LIMITS = {"nms_top_k": None, "keep_top_k": None, "background_label": None}
# Each keeps every box.
UNLIMITED = {
    "nms": ((BOXES,), {"top_k": None}),
    "multiclass_nms3": (ONE_CLASS, CLASS_LIMITS),
    "matrix_nms": (ONE_CLASS, {"score_threshold": 0.1, "post_threshold": 0.1, **CLASS_LIMITS}),
    "generate_proposals": (LEVEL, {"pre_nms_top_n": None, "post_nms_top_n": None}),
    "collect_fpn_proposals": (([BOXES], [SCORES], [np.int32([COUNT])]), {"post_nms_top_n": None}),
}
EACH_OPERATOR = pytest.mark.parametrize("name", UNLIMITED)


@pytest.fixture
def torch():
    importlib.import_module("oarlock.torch")
    return importlib.import_module("torch")


def rows_of(results):
    return len(results[0] if isinstance(results, tuple | list) else results)


def in_torch(torch, arrays):
    return [in_torch(torch, x) if isinstance(x, list) else torch.tensor(x) for x in arrays]


@EACH_OPERATOR
def test_none_is_no_limit(name):
    arrays, options = UNLIMITED[name]
    assert rows_of(getattr(oarlock, name)(*arrays, **options)) == COUNT
    assert rows_of(oarlock.call(name, *arrays, **options)) == COUNT
    assert rows_of(oarlock.call(name, *arrays, **options, padded=True)) == COUNT


def test_a_limit_that_is_left_out_has_its_default():
    assert rows_of(oarlock.multiclass_nms3(*ONE_CLASS)) == 0
    assert rows_of(oarlock.multiclass_nms3(*ONE_CLASS, background_label=None)) == 100
    assert rows_of(oarlock.generate_proposals(*LEVEL)) == 1000
    assert rows_of(oarlock.generate_proposals(*LEVEL, post_nms_top_n=None)) == 6000


@pytest.mark.peers
@EACH_OPERATOR
def test_none_is_no_limit_in_pytorch(torch, name):
    arrays, options = UNLIMITED[name]
    tensors = in_torch(torch, arrays)
    for function in getattr(torch.ops.oarlock, name), getattr(oarlock, name):
        compiled = torch.compile(
            lambda *x, function=function: function(*x, **options),
            fullgraph=True,
            backend="aot_eager",
        )
        assert rows_of(function(*tensors, **options)) == rows_of(compiled(*tensors)) == COUNT
        torch.compiler.reset()


def stored(torch, function, tensors):
    module = type("Module", (torch.nn.Module,), {"forward": lambda self, *x: function(*x)})
    file = io.BytesIO()
    torch.export.save(torch.export.export(module(), tuple(tensors)), file)
    file.seek(0)
    return torch.export.load(file).module()


@pytest.mark.peers
def test_stored_programs_keep_their_limits(torch):
    operator, tensors = torch.ops.oarlock.generate_proposals, in_torch(torch, LEVEL)

    def propose(*level):
        return (
            # What version 0.1 stores for a call that gives only nms_thresh.
            operator.default(*level, None, None, 0.6)[0],
            operator.padded(*level, None, None, 0.6)[0],
            operator(*level, nms_thresh=0.6)[0],
            operator(*level, post_nms_top_n=None)[0],
            operator.padded_or_none(*level, None, None)[0],
        )

    results = stored(torch, propose, tensors)(*tensors)
    assert [len(rois) for rois in results] == [1000, 1000, 1000, 6000, COUNT]


def multiclass(bboxes, scores, threshold, rois_num=None, **limits):
    rows, index, _ = oarlock.multiclass_nms3(
        bboxes, scores, rois_num, threshold, **CLASS_LIMITS | limits
    )
    return rows, index


def matrix(bboxes, scores, threshold, **limits):
    rows, _, index = oarlock.matrix_nms(
        bboxes, scores, threshold, 0, return_index=True, **CLASS_LIMITS | limits
    )
    return rows, index


BOTH = pytest.mark.parametrize("operator", [multiclass, matrix])


@pytest.fixture(params=[1, 4])
def threads(request):
    oarlock.set_num_threads(request.param)
    yield
    oarlock.set_num_threads(0)


def kilobytes(field):
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1])


@BOTH
def test_memory_follows_the_rows_found(backend, threads, operator):
    if not backend.on_cpu:
        pytest.skip("it measures the host's memory")
    scores = np.zeros((8, 80, COUNT), np.float32)
    scores[:, ::8, ::1000] = 1
    inputs = backend.put([np.tile(BOXES, (8, 1, 1)), scores])
    operator(*backend.put(ONE_CLASS), 2)  # loads what a first call does
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before = kilobytes("VmHWM")
    assert len(operator(*inputs, 0.5)[0]) == 8 * 10 * 7
    assert (kilobytes("VmHWM") - before) * 1024 < scores.nbytes  # the capacity is 7 times that


def bytes_held(tensor):
    if hasattr(tensor, "untyped_storage"):
        return tensor.untyped_storage().nbytes()
    if hasattr(tensor, "base"):
        return (tensor if tensor.base is None else tensor.base).nbytes
    if type(tensor) is not oarlock.Tensor:
        return 0
    try:
        tensor.as_strided([1 << 14], [1], 0)
    except ValueError:
        return 0
    return 1 << 16


def test_a_small_result_keeps_no_large_buffer(backend):
    scores = np.zeros((1, 4, COUNT), np.float32)
    scores[0, 2, [5, 700]] = 0.9, 0.8
    rows, index = multiclass(*backend.put([BOXES[None], scores]), 0.5)
    assert bytes_held(rows) < 1 << 16
    assert bytes_held(index) < 1 << 16
    assert backend.get(index).tolist() == [[5], [700]]
    assert_array_equal(backend.get(rows)[:, 2:], BOXES[[5, 700]])


def test_a_small_level_keeps_no_large_buffer(backend):
    rois = np.tile(BOXES, (6, 1))
    rois[77] = 0, 0, 500, 500
    (small, large), _, _ = oarlock.distribute_fpn_proposals(backend.put(rois), 3, 4, 4, 224)
    assert bytes_held(large) < 1 << 16
    assert_array_equal(backend.get(large), rois[77:78])
    assert_array_equal(backend.get(small), np.delete(rois, 77, 0))


@pytest.mark.parametrize("suppression", ["per-class", "none"])
@pytest.mark.parametrize("counts", [[3, 0, 40], [2], [0, 0]], ids=str)
def test_detect_without_a_limit_has_the_rows_of_the_longest_image(backend, counts, suppression):
    scores = np.zeros((len(counts), 3, 2000), np.float32)
    for image, count in enumerate(counts):
        scores[image, image, :count] = SCORES[:count]
    outputs = backend.put([np.tile(BOXES[:2000], (len(counts), 1, 1)), scores])
    options = {"max_detections": None, "suppression": suppression}
    padded = backend.get(oarlock.detect(outputs, "ppyoloe", **options, padded=True))
    found = backend.get(oarlock.detect(outputs, "ppyoloe", **options))
    assert found[-1].tolist() == counts
    for trimmed, whole in zip(found[:-1], padded[:-1], strict=True):
        assert_array_equal(trimmed, whole[:, : max(counts)], strict=True)


def test_the_memory_of_detect_follows_the_rows_found():
    scores = np.zeros((8, 80, COUNT), np.float32)
    scores[:, ::8, ::1000] = 1
    outputs = [np.tile(BOXES, (8, 1, 1)), scores]
    Path("/proc/self/clear_refs").write_text("5")
    before = kilobytes("VmHWM")
    assert oarlock.detect(outputs, "ppyoloe", max_detections=None).scores.shape == (8, 70)
    assert (kilobytes("VmHWM") - before) * 1024 < scores.nbytes


@pytest.mark.peers
def test_compiled_detect_without_a_limit_is_padded(torch):
    def find(*outputs):
        return oarlock.detect(outputs, "ppyoloe", max_detections=None).scores

    tensors = in_torch(torch, [BOXES[None, :3], np.float32([[[0, 0.5, 0]]])])
    assert find(*tensors).tolist() == [[0.5]]
    compiled = torch.compile(find, fullgraph=True, backend="aot_eager")
    assert compiled(*tensors).tolist() == [[0.5, 0, 0]]


@pytest.mark.parametrize("keep", [None, 30000])
@pytest.mark.parametrize("form", ["shared", "by rows", "matrix"])
def test_many_rows_are_all_kept(rng, threads, form, keep):
    """No boxes overlap, and the room for rows has to grow twice."""
    boxes, scores = BOXES[:1500], scenery.distinct(rng, 48, 1500)
    if form == "by rows":
        rows, _ = multiclass(np.stack([boxes] * 48, 1), scores.T.copy(), 0.1, keep_top_k=keep)
    else:
        operator = matrix if form == "matrix" else multiclass
        rows, _ = operator(boxes[None], scores[None], 0.1, keep_top_k=keep)
    best = np.argsort(-scores, None)[: keep or (scores > 0.1).sum()]
    wanted = np.column_stack([best // 1500, scores.flat[best], boxes[best % 1500]])
    assert_array_equal(rows[np.argsort(-rows[:, 1])], wanted)


@pytest.mark.parametrize("keep", [None, 50])
@pytest.mark.parametrize("form", ["shared", "by rows", "matrix"])
def test_scores_and_counts_may_be_rewritten_during_a_call(rng, threads, form, keep):
    boxes, usual = BOXES[:1000], scenery.distinct(rng, 64, 1000)
    if form == "by rows":
        boxes, usual = np.stack([boxes] * 64, 1), usual.T.copy()
    else:
        boxes, usual = boxes[None], usual[None]
    scores, counts, done = usual.copy(), np.int32([500, 500]), threading.Event()
    odd = np.where(rng.random(usual.shape) < 0.5, np.float32("nan"), usual)

    def rewrite():
        while not done.is_set():
            scores[...], counts[0] = odd, 1 << 30
            scores[...], counts[0] = usual, 500

    options = {"rois_num": counts} if form == "by rows" else {}
    operator = matrix if form == "matrix" else multiclass
    writer = threading.Thread(target=rewrite)
    writer.start()
    try:
        for _ in range(60):
            try:
                rows, index = operator(boxes, scores, 0.5, keep_top_k=keep, **options)
            except ValueError as error:
                assert "rois_num" in str(error)
            else:
                assert_array_equal(rows[:, 2:], boxes.reshape(-1, 4)[index[:, 0]])
                assert not np.isnan(rows).any()
    finally:
        done.set()
        writer.join()
