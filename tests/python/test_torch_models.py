"""torchvision's detectors give the same detections and gradients on oarlock."""

import copy
import importlib
import pickle
import runpy
from pathlib import Path
from types import SimpleNamespace

import pytest

SMALL = {"min_size": 128, "max_size": 192, "num_classes": 5}
OPTIONS = {
    "Faster R-CNN": {
        "rpn_pre_nms_top_n_test": 200,
        "rpn_post_nms_top_n_test": 60,
        "rpn_score_thresh": 0.02,
        "box_batch_size_per_image": 32,
        "box_detections_per_img": 40,
    },
    "RetinaNet": {"score_thresh": 0.01, "topk_candidates": 100, "detections_per_img": 150},
}


@pytest.fixture(scope="module")
def device(torch_device):
    return torch_device


@pytest.fixture(scope="module")
def torch():
    torch = importlib.import_module("torch")
    with torch.backends.cudnn.flags(enabled=True, deterministic=True, allow_tf32=False):
        yield torch


@pytest.fixture(scope="module")
def models():
    return SimpleNamespace(**runpy.run_path(str(Path(__file__).parents[2] / "bench/models.py")))


def small_backbone(torch, models):
    """A pyramid of five levels and 16 channels."""
    nn = torch.nn
    body = nn.Sequential(
        nn.Conv2d(3, 8, 3, 2, 1),
        *[nn.Sequential(nn.Conv2d(8, 8, 3, 2, 1), nn.BatchNorm2d(8), nn.ELU()) for _ in range(4)],
    )
    names = {str(i + 1): str(i) for i in range(4)}
    return models.detection.backbone_utils.BackboneWithFPN(body, names, [8] * 4, 16)


@pytest.fixture(scope="module", params=list(OPTIONS))
def scene(request, torch, models, device):
    """A model, and two images of different shapes."""
    torch.manual_seed(0)
    images = models.photos(1, 96, 128, device) + models.photos(1, 100, 140, device)
    build = models.detection.RetinaNet if "Retina" in request.param else models.detection.FasterRCNN
    model = build(small_backbone(torch, models), **SMALL, **OPTIONS[request.param]).to(device)
    return models.calibrated(request.param, model, images), images


def each_way(models, model, run):
    """What `run` gives with torchvision's operators, with ours, and with our stages."""
    expected = run(model)
    with models.operators_swapped():
        swapped = run(model)
    return expected, [swapped, run(models.accelerate(copy.deepcopy(model)))]


def test_detections(torch, models, scene):
    model, images = scene
    with torch.inference_mode():
        expected, results = each_way(models, model.eval(), lambda model: model(images))
    assert all(len(found["boxes"]) >= 20 for found in expected)
    for result in results:
        torch.testing.assert_close(result, expected, rtol=1e-4, atol=1e-3)


def test_a_training_step(torch, models, scene, device):
    model, images = scene
    boxes = torch.tensor([[5.0, 8, 60, 70], [40, 20, 120, 90], [70, 50, 100, 80]], device=device)
    labels = torch.tensor([1, 2, 4], device=device)
    targets = [{"boxes": boxes, "labels": labels}, {"boxes": boxes[1:], "labels": labels[1:]}]

    def step(model):
        model.train().backbone.eval()
        torch.manual_seed(1)  # for the samplers
        losses = model(images, targets)
        return losses, torch.autograd.grad(sum(losses.values()), list(model.parameters()))

    (losses, gradients), results = each_way(models, model, step)
    for our_losses, our_gradients in results:
        torch.testing.assert_close(our_losses, losses, rtol=1e-4, atol=1e-6)
        for ours, theirs in zip(our_gradients, gradients, strict=True):
            assert (ours - theirs).norm() <= 1e-3 * theirs.norm()


def test_an_accelerated_model_is_an_ordinary_one(torch, models, scene):
    model, images = scene
    fast = models.accelerate(copy.deepcopy(model)).eval()
    assert list(fast.state_dict()) == list(model.state_dict())
    with torch.inference_mode():
        expected = fast(images[:1])
    (found,) = pickle.loads(pickle.dumps(fast))(images[:1])
    assert found["scores"].requires_grad
    torch.testing.assert_close([found], expected, rtol=1e-4, atol=1e-3)


def test_no_limit_on_detections(torch, models, scene):
    model, images = copy.deepcopy(scene[0]).eval(), scene[1]
    stage = getattr(model, "roi_heads", model)
    stage.detections_per_img, stage.nms_thresh = None, 0.9
    if hasattr(model, "rpn"):
        model.rpn._post_nms_top_n["testing"] = None
    with torch.no_grad():
        expected, found = model(images[:1]), models.accelerate(model)(images[:1])
    assert len(expected[0]["scores"]) > 100
    torch.testing.assert_close(found[0]["scores"], expected[0]["scores"], rtol=1e-4, atol=1e-3)


def test_anchors_are_never_stale(torch, models, device):
    plain = models.detection.rpn.AnchorGenerator(((8,), (16, 20)), ((0.5, 1.0), (2.0,)))
    fast = models.accelerate(copy.deepcopy(plain))
    images = SimpleNamespace(tensors=torch.empty(1, 3, 37, 50), image_sizes=[(37, 50)])
    maps = [torch.empty(1, 1, *size, device=device) for size in ((5, 7), (3, 4))]
    for change in (
        lambda generator: generator(images, maps)[0].zero_(),
        lambda generator: generator.cell_anchors[0].data.mul_(2),
        lambda generator: setattr(generator, "cell_anchors", [torch.eye(4), torch.ones(1, 4)]),
    ):
        for generator in plain, fast:
            change(generator)
        torch.testing.assert_close(fast(images, maps), plain(images, maps), rtol=0, atol=0)


@pytest.mark.parametrize("stage", [None, lambda self, box_regression, class_logits, a, b: None])
def test_a_changed_stage_is_noticed(torch, models, monkeypatch, device, stage):
    monkeypatch.setattr(models.detection.roi_heads.RoIHeads, "postprocess_detections", stage)
    with pytest.raises(RuntimeError, match=r"accelerate: .*RoIHeads\.postprocess_detections"):
        models.accelerate(torch.nn.Identity())


@pytest.mark.filterwarnings("ignore")
def test_a_trace_takes_torchvisions_stages(torch, models, scene):
    model, images = copy.deepcopy(scene[0]).eval().requires_grad_(False), scene[1]
    fast = models.accelerate(model)
    traced = torch.jit._trace.trace(
        lambda image: fast([image])[0]["scores"], images[0], check_trace=False
    )
    assert "oarlock" not in traced.code


def test_no_detections(torch, models, scene):
    model, images = scene
    fast = models.accelerate(copy.deepcopy(model)).eval()
    for module in fast.modules():
        if hasattr(module, "score_thresh"):
            module.score_thresh = 2.0
    with torch.no_grad():
        (found,) = fast(images[:1])
    assert [found[name].shape for name in ("boxes", "scores", "labels")] == [(0, 4), (0,), (0,)]


def test_autocast(torch, models, scene, device):
    model, images = scene
    fast = models.accelerate(copy.deepcopy(model)).eval()
    with torch.no_grad(), torch.autocast(device):
        (found,) = fast(images[:1])
    assert len(found["boxes"]) >= 20 and bool((found["scores"].diff() <= 0).all())


def test_masks(torch, models, device):
    torch.manual_seed(0)
    small = {**SMALL, **OPTIONS["Faster R-CNN"], "box_detections_per_img": 3}
    backbone = torch.nn.Conv2d(3, 8, 16, 16)
    backbone.out_channels = 8
    anchors = models.detection.rpn.AnchorGenerator(((16, 64),), ((1.0, 2.0),))
    small.pop("rpn_score_thresh")
    model = models.detection.MaskRCNN(backbone, rpn_anchor_generator=anchors, **small)
    images = models.photos(1, 96, 128, device)
    with torch.no_grad():
        expected, results = each_way(models, model.to(device).eval(), lambda model: model(images))
    for result in results:
        torch.testing.assert_close(result, expected, rtol=1e-4, atol=1e-3)
