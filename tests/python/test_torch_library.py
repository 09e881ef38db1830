"""The operators as PyTorch's own: opcheck, torch.compile and torch.export."""

import importlib
import io
from types import SimpleNamespace

import numpy as np
import pytest

import oarlock
from differentiable import CALLS
from differentiable.inputs import BOXES, COUNTS, convert, is_input, real
from oarlock import _core
from oarlock._descriptors import describe
from oarlock._gradients import RULES

SCORES = np.array([0.5, 0.9, 0.7], np.float32)
PER_CLASS = np.stack([SCORES, SCORES[::-1]])[None]
SIZES = np.array([[32, 32]], np.float32)


def single(*shape):
    return real(*shape).astype(np.float32)


# As CALLS, for the operators without a gradient.
OTHERS = {
    call[0]: call
    for call in [
        ("argmax", real(3, 4), 1, True, "int32"),
        ("argmin", real(3, 4)),
        ("argsort", real(3, 4), 0),
        ("searchsorted", np.sort(real(5)), real(2, 3)),
        ("bucketize", real(2, 3), np.sort(real(5)), True),
        ("nonzero", real(3, 4) > 0),
        ("unique", np.array([[3, 1, 3], [2, 0, 2]]), True, False, True, 1),
        ("unique_consecutive", np.array([[3, 3], [3, 2]]), True),
        ("bincount", np.array([3, 1, 3]), None, 5),
        ("histogram", single(3, 4), 5),
        ("box_iou", BOXES, BOXES[:2]),
        ("nms", BOXES, 0.1, SCORES, None, None, 2),
        ("multiclass_nms3", BOXES[None], PER_CLASS),
        ("matrix_nms", BOXES[None], PER_CLASS, 0.1, 0.2, 5, 5),
        ("generate_proposals", single(1, 3, 1, 1), single(1, 12, 1, 1), SIZES,
         BOXES[None, None], np.ones((1, 1, 3, 4), np.float32)),
        ("yolo_box_post", *[single(1, 6, 2, 2) + 2] * 3, SIZES, SIZES / 32, *[[2, 3]] * 3,
         1, 0.1, 16, 16, 16, True, 1.0, 0.5),
        ("collect_fpn_proposals", [BOXES], [SCORES[:, None]], [COUNTS], 2),
        ("distribute_fpn_proposals", BOXES, 2, 3, 2, 3),
        ("roi_pool_grad", single(2, 2, 4, 5), BOXES, COUNTS, single(3, 2, 2, 2), 2),
        ("box_coder", BOXES, None, single(3, 2, 4), "decode_center_size", True, 1),
        ("box_clip", BOXES, np.array([[3, 3, 1]], np.float32)),
        ("prior_box", single(1, 1, 2, 3), single(1, 1, 8, 8), [2.0], [3.0]),
        ("yolo_box", single(1, 12, 2, 3), SIZES.astype(np.int32), [1, 2, 3, 4], 1, 0.1, 16),
        ("letterbox", [np.ones((4, 5, 3), np.uint8), np.ones((2, 6, 7, 3), np.uint8)], [8, 9]),
        ("detect", [single(2, 6, 9) % 1], "yolov8"),
    ]
}  # fmt: skip


def plain_call(op):
    """A call of an operator that needs only tensors, with a lower rank in each, to broadcast."""
    arguments = []
    for i, param in enumerate(param for param in describe(op).inputs if not param.optional):
        assert param.kind == "tensor", f"{op} needs a call in CALLS or OTHERS"
        names = [name for bit, name in enumerate(_core.DTYPE_NAMES) if param.dtypes >> bit & 1]
        usual = "float64" if op in RULES else "float32"
        values = real(*(2, 3, 4)[min(i, 2) :]) + 3  # positive, as most formulas take those
        arguments.append(values.astype(usual if usual in names else names[-1]))
    return op, *arguments


BUILT_IN = {kernel.op for kernel in oarlock.kernels() if kernel.plugin == "builtin"}
WRITTEN = CALLS | OTHERS
PLAIN = sorted(BUILT_IN - {call[0] for call in WRITTEN.values()})
ALL = WRITTEN | {f"plain {op}": plain_call(op) for op in PLAIN}
# What PyTorch's operators need, where oarlock's functions do without.
KEYWORDS = {"repeat flat": {"output_size": 6}, "plain arange": {"end": 7, "like": single(1)}}


def named_call(name, to_tensor):
    """The operator of a call in ALL, and its arguments by name."""
    op, *arguments = ALL[name]
    names = [param.name for param in describe(op).inputs]
    given = dict(zip(names, arguments, strict=False)) | KEYWORDS.get(name, {})
    return op, {key: convert(value, to_tensor) for key, value in given.items()}


# Tracing is slow, and the same for every device.
on_the_cpu = pytest.mark.parametrize(
    "torch_device", [pytest.param("cpu", marks=pytest.mark.peers)], indirect=True
)


@pytest.fixture
def torch(torch_device):
    importlib.import_module("oarlock.torch")
    return importlib.import_module("torch")


@pytest.fixture
def device(torch_device):
    return torch_device


def dispatched(torch, op, given):
    """The overload that a call reaches, and its arguments there."""
    from torch.utils._python_dispatch import TorchDispatchMode

    from oarlock.torch._library import dispatch

    seen = []

    class Watch(TorchDispatchMode):
        def __torch_dispatch__(self, overload, types, args=(), kwargs=None):
            seen.append((overload, args))
            return overload(*args)

    with Watch():
        dispatch(op, given)
    return seen[0]


@on_the_cpu
def test_every_operator_is_registered(torch):
    assert all(hasattr(torch.ops.oarlock, op) for op in BUILT_IN)


# Their capacities follow from limits, so a trace is specialised to their inputs' extents.
SPECIALISED = {
    "collect_fpn_proposals", "distribute_fpn_proposals", "generate_proposals", "matrix_nms",
    "multiclass_nms3", "yolo_box_post",
}  # fmt: skip


@on_the_cpu
@pytest.mark.parametrize("name", [name for name in ALL if ALL[name][0] not in SPECIALISED])
def test_the_compilers_shapes_agree_with_inference(torch, name):
    from oarlock.torch._shapes import formula_of

    op, given = named_call(name, torch.tensor)
    bound = describe(op).bind(given)
    inferred = [list(shape) for _, shape in _core.infer(op, **bound)]
    shapes = formula_of(describe(op))(SimpleNamespace(**bound, example_shapes=inferred))
    assert list(map(list, shapes)) == inferred


@on_the_cpu
def test_a_wrong_formula_only_specialises_the_trace(torch, monkeypatch):
    from oarlock.torch import _shapes

    monkeypatch.setitem(_shapes._FORMULAS, "transpose", lambda call: [call.x.shape])
    assert torch.ops.oarlock.transpose(torch.empty(2, 3, device="meta"), [1, 0]).shape == (3, 2)


def operands(x, row, mask, offset):
    """Broadcasts, and numbers in each position: constant, from a shape, and an argument."""
    return (
        oarlock.hardswish(oarlock.add(x, row)),
        oarlock.add(2, x),
        oarlock.add(x.shape[0], row),
        oarlock.add(offset, oarlock.add(x, offset)),
        oarlock.where(mask, 1.0, 0.0),
        oarlock.where(mask, 0, row),
        oarlock.where(mask, x, x.shape[1]),
    )


@on_the_cpu
@pytest.mark.parametrize("backend", ["aot_eager", "inductor"])
def test_elementwise_operators_compile_once_for_every_size(torch, backend):
    def check(rows, columns):
        x = torch.randn(rows, columns)
        given = x, torch.randn(columns), x[:, :1] > 0, 0.5
        torch.testing.assert_close(compiled(*given), operands(*given), rtol=0, atol=0)

    torch.compiler.reset()
    compiled = torch.compile(operands, fullgraph=True, dynamic=True, backend=backend)
    check(3, 5)
    with torch.compiler.set_stance("fail_on_recompile"):
        check(7, 4)


@on_the_cpu
def test_the_dispatcher_takes_numbers_in_any_position(torch):
    x, ops = torch.tensor([1, 2], dtype=torch.int32), torch.ops.oarlock
    torch.testing.assert_close(ops.add(2, x), x + 2)
    torch.testing.assert_close(ops.add(x, 0.5), x + 0.5)
    torch.testing.assert_close(ops.where(x > 1, 1.0, 0.0), torch.tensor([0.0, 1.0]))
    torch.testing.assert_close(ops.where(x > 1, 7, x), torch.where(x > 1, 7, x))
    assert ops.add(0.5, x.to("meta")).dtype == torch.float32
    with pytest.raises(TypeError, match="add: x is a number, and no other input is a tensor"):
        oarlock.add(1, 2)


@pytest.mark.parametrize(
    ("torch_device", "name"),
    [pytest.param("cpu", name, marks=pytest.mark.peers) for name in ALL]
    + [pytest.param("cuda", name, marks=pytest.mark.gpu) for name in ("nms", "roi_align")],
    indirect=["torch_device"],
)
def test_opcheck(torch, device, name):
    op, given = named_call(
        name, lambda a: torch.tensor(a, device=device, requires_grad=bool(is_input(a)))
    )
    forms = [{}, {"padded": True}] if hasattr(getattr(torch.ops.oarlock, op), "padded") else [{}]
    for options in forms:
        report = torch.library.opcheck(*dispatched(torch, op, given | options))
        assert set(report.values()) == {"SUCCESS"}


@on_the_cpu
def test_results_have_the_descriptors_names_and_defaults(torch, device):
    x = torch.tensor([[1.0, 3, 2]], device=device)
    values, indices = torch.ops.oarlock.topk(x, k=2, largest=False)
    assert (values.tolist(), indices.tolist()) == ([[1, 2]], [[0, 2]])
    assert torch.ops.oarlock.topk(x.to("meta"), 2)[1].shape == (1, 2)
    assert torch.ops.oarlock.put_along_axis(x, indices, 7, 1).tolist() == [[7, 3, 7]]


def stage(features, boxes, scores):
    """Sizes that depend on shapes, and sizes that depend on data."""
    best = oarlock.topk(scores, scores.shape[0] - 1)[1]
    boxes, scores = oarlock.gather(boxes, best), scores[best]
    kept = boxes[oarlock.torch.nms(boxes, scores, 0.3)]
    pooled = oarlock.torch.roi_align(oarlock.flip(features, -1), [kept], 2, aligned=True)
    return oarlock.sort(pooled.flatten(1)) * 2, oarlock.torch.box_iou(kept, boxes)


def stage_inputs(torch, device, count):
    generator = torch.Generator().manual_seed(count)
    corners = torch.rand(count, 2, generator=generator) * 5
    features = torch.rand(1, 3, count, 9, generator=generator).to(device).requires_grad_()
    scores = torch.rand(count, generator=generator)
    return features, torch.cat([corners, corners + 4], 1).to(device), scores.to(device)


def assert_same_as_eager(torch, device, function, count):
    outcomes = []
    for run in (function, stage):
        inputs = stage_inputs(torch, device, count)
        pooled, overlaps = run(*inputs)
        pooled.square().sum().backward()
        outcomes.append((pooled, overlaps, inputs[0].grad))
    torch.testing.assert_close(*outcomes)


@pytest.mark.parametrize(
    ("torch_device", "backend"),
    [
        pytest.param("cpu", "inductor", marks=pytest.mark.peers),
        pytest.param("cuda", "aot_eager", marks=pytest.mark.gpu),
    ],
    indirect=["torch_device"],
)
def test_one_compiled_graph_serves_every_size(torch, device, backend):
    torch.compiler.reset()
    compiled = torch.compile(stage, fullgraph=True, dynamic=True, backend=backend)
    assert_same_as_eager(torch, device, compiled, 12)
    with torch.compiler.set_stance("fail_on_recompile"):
        assert_same_as_eager(torch, device, compiled, 21)


@on_the_cpu
def test_a_compiled_k_may_depend_on_data(torch, device):
    torch.compiler.reset()
    compiled = torch.compile(lambda x, k: oarlock.topk(x, k), fullgraph=True, backend="aot_eager")
    for k in (np.int64(2), torch.tensor(2)):
        x = torch.tensor([1.0, 3, 2], requires_grad=True)
        compiled(x, k)[0].sum().backward()
        assert x.grad.tolist() == [0, 1, 1]


@pytest.mark.parametrize("strict", [False, True])
@on_the_cpu
def test_export_save_and_load(torch, device, strict):
    class Stage(torch.nn.Module):
        def forward(self, features, boxes, scores):
            return stage(features, boxes, scores)

    count = torch.export.Dim("count", min=4, max=1000)
    program = torch.export.export(
        Stage(),
        stage_inputs(torch, device, 12),
        dynamic_shapes=({2: count}, {0: count}, {0: count}),
        strict=strict,
    )
    assert "torch.ops.oarlock.roi_align" in program.graph_module.code
    file = io.BytesIO()
    torch.export.save(program, file)
    assert_same_as_eager(torch, device, torch.export.load(file).module(), 21)


@on_the_cpu
def test_a_trace_refuses_what_a_call_refuses(torch):
    with torch._subclasses.FakeTensorMode():
        boxes = torch.empty(3, 4, requires_grad=True)
        assert oarlock.argsort(boxes).dtype == torch.int64
        with pytest.raises(ValueError, match=r"^flip: axis"):
            oarlock.flip(boxes, 2)
        with pytest.raises(ValueError, match="box_iou: boxes1 requires a gradient"):
            oarlock.box_iou(boxes, boxes)
        with pytest.raises(TypeError, match="flip: axis is required"):
            oarlock.flip(boxes)
        with pytest.raises(TypeError, match="flip: out cannot be used"):
            oarlock.flip(boxes, 0, out=boxes)


@on_the_cpu
def test_a_tracer_of_real_tensors_sees_the_torchvision_functions(torch, device):
    from torch.fx.experimental.proxy_tensor import make_fx

    def overlaps(boxes):
        return oarlock.torch.box_iou(boxes, boxes)

    boxes = torch.tensor(BOXES, device=device)
    assert torch.equal(make_fx(overlaps)(boxes)(boxes.flip(0)), overlaps(boxes.flip(0)))


@on_the_cpu
def test_a_whole_detector_exports_for_any_batch(torch, device):
    class Detector(torch.nn.Module):
        def forward(self, photos):
            batch, transform = oarlock.letterbox(photos, (8, 8))
            outputs = torch.cat([batch * 8, batch], 1).flatten(2)
            return tuple(oarlock.detect(outputs, "yolov8", transform=transform))

    def photos(count):
        return torch.randint(256, (count, 10, 12, 3), dtype=torch.uint8, device=device)

    shapes = ({0: torch.export.Dim("images")},)
    exported = torch.export.export(Detector(), (photos(2),), dynamic_shapes=shapes).module()
    compiled = torch.compile(Detector(), fullgraph=True, backend="aot_eager")
    given = photos(5)
    torch.testing.assert_close(exported(given), Detector()(given))
    torch.testing.assert_close(compiled(given), Detector()(given))


@on_the_cpu
@pytest.mark.parametrize("shape", [(6, 9), (3, 6, 9)], ids=str)
def test_detect_compiles_without_a_limit_and_beside_unneeded_outputs(torch, device, shape):
    def find(unneeded, output):
        found = oarlock.detect([unneeded, output], "yolov8", max_detections=None, padded=True)
        return found.scores.sum(1) / found.scores.shape[1] * found.scores.shape[0]

    compiled = torch.compile(find, fullgraph=True, backend="aot_eager", dynamic=True)
    for cells in (9, 12):
        given = torch.zeros(7), torch.rand(*shape[:-1], cells)
        torch.testing.assert_close(compiled(*given), find(*given))


def test_autocast_widens_halves_that_meet_floats(torch, device):
    def join(half, full):
        return oarlock.concat([half, full]), oarlock.flip(half, 0)

    half = torch.ones(2, dtype=torch.bfloat16, device=device, requires_grad=True)
    full = torch.zeros(1, device=device)
    with pytest.raises(TypeError, match="concat: "):
        join(half, full)
    with torch.autocast(device):
        for function in (join, torch.compile(join, fullgraph=True, backend="aot_eager")):
            joined, flipped = function(half, full)
            assert (joined.dtype, flipped.dtype) == (torch.float32, torch.bfloat16)
            assert torch.autograd.grad(joined.sum(), half)[0].tolist() == [1, 1]
        assert torch.ops.oarlock.concat([half, full]).tolist() == [1, 1, 0]
        with pytest.raises(TypeError, match="concat: "):
            oarlock.concat([half, full.long()])
