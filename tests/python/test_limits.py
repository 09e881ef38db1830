"""None as a limit, and what a call without limits costs."""

import importlib
import io

import numpy as np
import pytest

import oarlock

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
