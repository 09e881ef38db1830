"""oarlock.torch beside torchvision.ops."""

import importlib
import inspect
import subprocess
import sys

import pytest

POOLS = [
    ("roi_align", (3, 0.5)),
    ("roi_align", ((2, 4), 0.5, 2, True)),
    ("roi_pool", ((3, 2), 0.5)),
]


@pytest.fixture(scope="module")
def device(torch_device):
    return torch_device


@pytest.fixture
def torch(torch_device):
    module = importlib.import_module("torch")
    module.manual_seed(0)
    return module


@pytest.fixture
def both(torch):
    return importlib.import_module("oarlock.torch"), importlib.import_module("torchvision.ops")


def boxes_of(torch, device, *shape):
    corners = torch.rand(*shape, 2, device=device) * 30
    return torch.cat([corners, corners + 1 + torch.rand_like(corners) * 20], -1)


def rois_of(torch, device, count, images):
    image = torch.randint(images, (count, 1), device=device)
    return torch.cat([image, boxes_of(torch, device, count)], 1)


def test_signatures(both):
    def parameters(function):
        return [(p.name, p.default) for p in inspect.signature(function).parameters.values()]

    for name in both[0].__all__:
        assert parameters(getattr(both[0], name)) == parameters(getattr(both[1], name))


@pytest.mark.peers
def test_it_needs_no_torchvision():
    program = "import sys, oarlock.torch; assert 'torchvision' not in sys.modules"
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("count", [0, 1, 300, 1500])
def test_nms(torch, both, device, count, dtype):
    boxes = boxes_of(torch, device, count).to(getattr(torch, dtype)).requires_grad_()
    scores = torch.randperm(count, device=device).to(boxes.dtype)
    labels = torch.randint(4, (count,), device=device)
    torch.testing.assert_close(*(ops.nms(boxes, scores, 0.4) for ops in both))
    for idxs in (labels, labels.float(), labels.to(torch.uint8)):
        torch.testing.assert_close(*(ops.batched_nms(boxes, scores, idxs, 0.4) for ops in both))


@pytest.mark.parametrize("tenths", range(11))
def test_nms_at_the_very_threshold(torch, both, device, tenths):
    boxes = torch.tensor([[0.0, 0, 10, 1], [0, 0, tenths, 1]], device=device)
    scores = torch.tensor([2.0, 1], device=device)
    torch.testing.assert_close(*(ops.nms(boxes, scores, tenths / 10) for ops in both))


@pytest.mark.parametrize("fmt", ["xyxy", "xywh", "cxcywh"])
@pytest.mark.parametrize("shapes", [((5,), (7,)), ((0,), (3,)), ((2, 1, 4), (3, 5))])
def test_box_iou(torch, both, device, shapes, fmt):
    first, second = (boxes_of(torch, device, *shape) for shape in shapes)
    for pair in [(first, second), (first.long(), second.int()), (first.double(), second)]:
        torch.testing.assert_close(*(ops.box_iou(*pair, fmt) for ops in both), atol=1e-6, rtol=0)
    first.requires_grad_()
    torch.testing.assert_close(
        *(torch.autograd.grad(ops.box_iou(first, second, fmt).sum(), first) for ops in both)
    )


@pytest.mark.parametrize("learning", [False, True])
def test_box_iou_refuses_rows_that_are_no_boxes(torch, device, learning):
    rows = torch.rand(2, 6, device=device, requires_grad=learning)
    with pytest.raises(ValueError, match=r"box_iou: boxes1 must have shape .*\[2, 6\]"):
        importlib.import_module("oarlock.torch").box_iou(rows, rows)


@pytest.mark.parametrize("form", ["any order", "one image", "none", "list", "short list"])
@pytest.mark.parametrize(("op", "options"), POOLS)
def test_pooling_and_its_gradient(torch, both, device, op, options, form):
    x = torch.randn(1 if form == "one image" else 3, 5, 20, 24, device=device, requires_grad=True)
    if "list" in form:
        boxes = [
            boxes_of(torch, device, count) for count in (4, 0, 3)[: 3 if form == "list" else 1]
        ]
    else:
        boxes = rois_of(torch, device, 0 if form == "none" else 20, len(x))
    outcomes = []
    for ops in both:
        pooled = getattr(ops, op)(x, boxes, *options)
        outcomes.append((pooled, *torch.autograd.grad(pooled.sin().sum(), x)))
    torch.testing.assert_close(*outcomes, atol=1e-4, rtol=1e-5)


def test_batched_nms_of_nothing(torch, both, device):
    nothing, rows = torch.tensor([], device=device), torch.empty(0, 4, device=device)
    for given in [(nothing,) * 3 + (0.5,), (rows, None, None, None), (rows, nothing, nothing, 0.5)]:
        torch.testing.assert_close(*(ops.batched_nms(*given) for ops in both))


@pytest.mark.filterwarnings("ignore:.*(torch.jit.script|performance drop)")
def test_transforms_and_odd_forms(torch, both, device):
    boxes, x = boxes_of(torch, device, 3, 5), torch.rand(2, 1, 2, 40, 40, device=device)

    def run(ops):
        def against_one(some):
            return ops.box_iou(some, boxes[0])

        with torch.autograd.forward_ad.dual_level():
            dual = against_one(torch.autograd.forward_ad.make_dual(boxes[1], boxes[2]))
            tangent = torch.autograd.forward_ad.unpack_dual(dual).tangent
        return (
            torch.vmap(ops.box_iou)(boxes, boxes.flip(0)),
            torch.func.grad(lambda some: against_one(some).sum())(boxes[1]),
            tangent,
            against_one(boxes[1, 0]),
            torch.vmap(lambda one: ops.roi_align(one, [boxes[0]], 2))(x),
            ops.roi_pool(x[0], [boxes[0], boxes[0, :0]], 2),
            ops.box_iou(*boxes[:2].to("meta")).shape,
            ops.roi_align(x[0].to("meta"), [boxes[0].to("meta")], 2).shape,
            ops.batched_nms(boxes[0], boxes[1, :, 0], torch.arange(5, device="cpu") % 2, 0.1),
        )

    torch.testing.assert_close(*map(run, both), atol=1e-5, rtol=1e-4)


@pytest.mark.parametrize("listed", [False, True])
def test_roi_pool_divides_f64_boxes_in_f64(torch, both, device, listed):
    x = torch.arange(140.0, dtype=torch.float64, device=device).view(1, 1, 1, 140).requires_grad_()
    rois = torch.zeros(139, 5, dtype=torch.float64, device=device)
    rois[:, 3] = torch.arange(139)
    outcomes = []
    for ops in both:
        pooled = ops.roi_pool(x, [rois[:, 1:]] if listed else rois, (1, 7))
        outcomes.append((pooled, *torch.autograd.grad(pooled.sum(), x)))
    torch.testing.assert_close(*outcomes)


def test_bad_rois(torch, both, device):
    x = torch.ones(2, 1, 4, 4, device=device)
    boxes = boxes_of(torch, device, 2)
    with pytest.raises(
        ValueError, match=r"roi_align: boxes must have shape \[.*, 5\], not \[2, 4\]"
    ):
        both[0].roi_align(x, boxes, 2)
    with pytest.raises(ValueError, match="roi_pool: boxes has 3 tensors, but input has 2 images"):
        both[0].roi_pool(x, [boxes] * 3, 2)
    for image in (-1, 2, float("nan")):
        rois = torch.tensor([[image, 0, 0, 1, 1], [1, 0, 0, 1, 1.0]], device=device)
        assert both[0].roi_align(x, rois, 1).flatten().tolist() == [0, 1]
        assert both[0].roi_pool(x, rois, 1).flatten().tolist() == [0, 1]


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_autocast(torch, both, device, dtype):
    dtype = getattr(torch, dtype)
    x = torch.randn(2, 5, 20, 24, device=device)
    rois = rois_of(torch, device, 50, 2)
    scores = torch.randperm(50, device=device).to(dtype)
    with torch.autocast(device, dtype):
        for boxes in (rois[:, 1:], rois[:, 1:].to(dtype)):
            torch.testing.assert_close(*(ops.nms(boxes, scores, 0.4) for ops in both))
        for op, options in POOLS:
            for given in [(x.to(dtype), rois), (x, rois.to(dtype)), (x.to(dtype), rois.to(dtype))]:
                expected = getattr(both[1], op)(*(each.float() for each in given), *options)
                pooled = getattr(both[0], op)(*given, *options)
                torch.testing.assert_close(pooled, expected.to(given[0].dtype))


@pytest.mark.gpu
@pytest.mark.parametrize("torch_device", ["cuda"], indirect=True)
def test_pooling_never_waits_for_the_device(torch, both, device):
    x = torch.zeros(3, 5, 20, 24, device=device)
    forms = [rois_of(torch, device, 20, 3), [boxes_of(torch, device, count) for count in (4, 0, 3)]]
    for boxes in forms:
        both[0].roi_align(x, boxes, 3)
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            pooled = both[0].roi_align(x, boxes, 3)
        x.normal_()
        graph.replay()
        torch.testing.assert_close(pooled, both[1].roi_align(x, boxes, 3))
