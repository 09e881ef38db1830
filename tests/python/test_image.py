import importlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import oarlock
from backends import BFLOAT16
from graphs import assert_replays

LEVELS = {"dtype": "uint8", "layout": "NHWC"}


def noise(rng, *shape):
    return rng.integers(256, size=shape, dtype="uint8")


def letterbox(backend, images, size, **options):
    return backend.get(oarlock.letterbox(backend.put(images), size, **options))


def resize(image, height, width):
    """Bilinear, in f64 and not rounded."""
    for axis, resized in enumerate([height, width]):
        source = image.shape[axis]
        at = ((np.arange(resized) + 0.5) * source / resized - 0.5).clip(0, source - 1)
        share = np.expand_dims(at % 1, [1 - axis, 2])
        below, above = (image.take(end(at).astype(int), axis) for end in (np.floor, np.ceil))
        image = below * (1 - share) + above * share
    return image


def split(canvas, row):
    """The picture that a row of the transform describes, and the pixels around it."""
    left, top, width, height = row[2:6].astype(int)
    inside = np.zeros(canvas.shape[:2], bool)
    inside[top : top + height, left : left + width] = True
    return canvas[top : top + height, left : left + width], canvas[~inside]


sides = st.tuples(st.integers(1, 70), st.integers(1, 150))


@given(
    shapes=st.lists(sides, min_size=1, max_size=3),
    size=sides,
    mode=st.sampled_from(["center", "corner", "stretch"]),
)
def test_matches_the_definition(backend, shapes, size, mode):
    images = [noise(np.random.default_rng(shape), *shape, 3) for shape in shapes]
    batch, transform = letterbox(backend, images, size, mode=mode, fill=(1, 2, 3), **LEVELS)
    for image, canvas, row in zip(images, batch, transform, strict=True):
        source, room = np.array(image.shape[1::-1]), np.array(size[::-1])
        gains = room / source if mode == "stretch" else np.full(2, min(room / source))
        resized = (source * gains).round().clip(1).astype(int)
        pads = (room - resized) // 2 * (mode == "center")
        assert_array_equal(row, np.float32([*(resized / source), *pads, *resized, *source]))
        picture, padding = split(canvas, row)
        assert_allclose(picture, resize(image, *resized[::-1]), atol=1)
        assert (padding == [1, 2, 3]).all()


def test_the_transform_has_the_pad_that_was_applied(backend):
    batch, (row,) = letterbox(backend, np.zeros((304, 1000, 3), "uint8"), 640, **LEVELS)
    assert_array_equal(row, np.float32([0.64, 195 / 304, 0, 222, 640, 195, 1000, 304]))
    assert_array_equal(np.flatnonzero(batch[0, :, 0, 0] == 0), np.arange(222, 222 + 195))
    assert_allclose((np.array([254, 286]) - row[3]) / row[1], [49.89, 99.77], atol=0.01)


@pytest.mark.parametrize(
    ("shape", "options", "expected"),
    [
        ((19, 50), {}, [0.8, 15 / 19, 0, 12, 40, 15]),
        ((21, 50), {}, [0.8, 17 / 21, 0, 11, 40, 17]),
        ((21, 50), {"round_down": True, "mode": "corner"}, [0.8, 16 / 21, 0, 0, 40, 16]),
        ((5, 80), {}, [0.5, 0.4, 0, 19, 40, 2]),  # a half rounds to even, as in Python
        ((1, 400), {}, [0.1, 1, 0, 19, 40, 1]),
        ((10, 20), {"upscale": False}, [1, 1, 10, 15, 20, 10]),
        ((10, 80), {"mode": "stretch"}, [0.5, 4, 0, 0, 40, 40]),
    ],
)
def test_placing(backend, shape, options, expected):
    _, transform = letterbox(backend, np.zeros(shape, "uint8"), 40, **options)
    assert_array_equal(transform, np.float32([[*expected, *shape[::-1]]]))


@pytest.mark.parametrize("dtype", [np.dtype("float32"), np.dtype("float16"), BFLOAT16], ids=str)
@pytest.mark.parametrize("layout", ["NCHW", "NHWC"])
def test_floats_are_the_grey_levels_normalised(backend, rng, dtype, layout):
    if not backend.supports(dtype):
        pytest.skip(f"{backend} has no {dtype}")
    image, mean, scale = noise(rng, 50, 37, 3), [123.7, 116.3, 103.5], [0.0171, 0.0175, 0.0174]
    levels, _ = oarlock.letterbox(image, (70, 90), fill=(3, 2, 1), **LEVELS)
    options = {"mean": mean, "scale": scale, "dtype": dtype, "layout": layout}
    batch, _ = letterbox(backend, image, (70, 90), fill=(1, 2, 3), swap_rb=True, **options)
    expected = ((levels[..., ::-1] - np.float32(mean)) * np.float32(scale)).astype(dtype)
    assert_array_equal(batch, expected if layout == "NHWC" else expected.transpose(0, 3, 1, 2))


def test_by_default_the_batch_is_nchw_from_0_to_1(backend):
    batch, _ = letterbox(backend, np.full((1, 3, 3), 255, "uint8"), 3)
    assert batch.dtype == "float32"
    assert_allclose(batch, np.broadcast_to([[114 / 255], [1], [114 / 255]], (1, 3, 3, 3)), 1e-6)


VIEWS = {
    "cropped": lambda x: x[3:, 5:-2, :3],
    "with alpha": lambda x: x,
    "reversed": lambda x: x[::-1, ::-1, 2::-1],
    "stepped": lambda x: x[::2, ::3, :3],
    "far apart": lambda x: x[:, ::5, 1:],
    "transposed": lambda x: x.transpose(1, 0, 2),
    "planar": lambda x: np.ascontiguousarray(x.transpose(2, 0, 1)).transpose(1, 2, 0),
    "broadcast": lambda x: np.broadcast_to(x[:1, :, :1], (9, 120, 3)),
    "grey": lambda x: x[..., 1],
}


@pytest.mark.parametrize("view", VIEWS)
@pytest.mark.parametrize("layout", ["NCHW", "NHWC"])
def test_any_strides(backend, rng, view, layout):
    image = VIEWS[view](noise(rng, 40, 120, 4))
    dense = np.ascontiguousarray(image if image.ndim == 2 else image[..., :3])
    for size in [(11, 19), (20, 50), (45, 130)]:
        options = {"mode": "stretch", "layout": layout, "swap_rb": True}
        expected, _ = oarlock.letterbox(dense, size, **options)
        assert_array_equal(letterbox(backend, image, size, **options)[0], expected)


def test_grey_images_stay_grey_unless_colour_is_wanted(backend, rng):
    grey, colour = noise(rng, 20, 30), noise(rng, 8, 8, 3)
    alone, _ = letterbox(backend, [grey, grey[..., None]], 16)
    assert alone.shape == (2, 1, 16, 16)
    assert_array_equal(letterbox(backend, [grey, colour], 16)[0][0], alone[0].repeat(3, 0))
    assert_array_equal(letterbox(backend, grey, 16, channels=3)[0][0], alone[1].repeat(3, 0))


def test_long_lists_may_mix_images_and_batches(backend, rng):
    images = [noise(rng, 1 + i % 9, 1 + i % 13, 3) for i in range(90)]
    images[3], images[4], images[50] = (noise(rng, count, 5, 7, 3) for count in (3, 0, 1))
    singles = [each for image in images for each in image.reshape(-1, *image.shape[-3:])]
    expected = zip(*(oarlock.letterbox(image, 8) for image in singles), strict=True)
    for ours, parts in zip(letterbox(backend, images, 8), expected, strict=True):
        assert_array_equal(ours, np.concatenate(parts))


def test_an_empty_batch(backend):
    batch, transform = letterbox(backend, np.zeros((0, 5, 7, 3), "uint8"), (4, 6))
    assert (batch.shape, transform.shape) == ((0, 3, 4, 6), (0, 8))


def test_writes_into_a_slice_of_the_callers_batch(rng):
    image, buffer = noise(rng, 9, 7, 3), np.full((2, 3, 8, 10), -1, "float32")
    batch, _ = oarlock.letterbox(image, 8, out=(buffer[1:, ..., :8], None))
    assert np.shares_memory(batch, buffer)
    assert_array_equal(batch, oarlock.letterbox(image, 8)[0])
    assert (buffer == -1).sum() == buffer.size - batch.size


@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        ({"images": np.zeros((4, 4, 3), "float32")}, TypeError, "images.*float32"),
        ({"images": np.zeros((3, 4, 5), "uint8")}, ValueError, r"images\[0\] has shape \[3, 4, 5"),
        ({"images": np.zeros(3, "uint8")}, ValueError, r"images\[0\] has shape \[3\]"),
        ({"images": np.zeros((0, 4, 3), "uint8")}, ValueError, "height and width must be from 1"),
        ({"images": np.broadcast_to(np.uint8(0), (1, 2**24 + 1))}, ValueError, "to 16777216"),
        ({"images": []}, ValueError, "images is empty"),
        ({"size": (4, 0)}, ValueError, "size is 0"),
        ({"size": (4, 4, 4)}, ValueError, "size has 3 values"),
        ({"mode": "middle"}, ValueError, "mode is 'middle'"),
        ({"mode": "stretch", "upscale": False}, ValueError, "upscale is false"),
        ({"layout": "CHW"}, ValueError, "layout is 'CHW'"),
        ({"dtype": "int32"}, TypeError, "dtype is int32"),
        ({"fill": 256}, ValueError, "fill is 256"),
        ({"mean": (1, 2)}, ValueError, "mean has 2 values"),
        ({"mean": (1, 2, 3), "images": np.zeros((4, 4), "uint8")}, ValueError, "has 1 channel"),
        ({"scale": float("nan")}, ValueError, "scale is nan"),
        ({"scale": 0.5, "dtype": "uint8"}, ValueError, "scale is 0.5; for dtype uint8"),
        ({"channels": 1}, ValueError, r"channels is 1, but images\[0\] has 3"),
        ({"channels": 2}, ValueError, "channels is 2"),
    ],
)
def test_bad_arguments(changes, error, message):
    out = np.full((1, 3, 4, 4), -1, "float32"), np.full((1, 8), -1, "float32")
    with pytest.raises(error, match=f"letterbox: .*{message}"):
        oarlock.letterbox(**{"images": np.zeros((4, 4, 3), "uint8"), "size": 4, **changes}, out=out)
    assert all((part == -1).all() for part in out)


@pytest.mark.peers
@pytest.mark.parametrize("channels", [1, 3])
def test_within_a_grey_level_of_opencv(rng, channels):
    cv2 = importlib.import_module("cv2")
    shapes = [(1080, 1920), (1280, 1280), (375, 500), (3, 70000), *rng.integers(1, 900, (30, 2))]
    for shape in shapes:
        image = noise(rng, *shape, channels)
        (canvas,), (row,) = oarlock.letterbox(image, 640, **LEVELS)
        theirs = cv2.resize(image, row[4:6].astype(int).tolist(), interpolation=cv2.INTER_LINEAR)
        assert_allclose(split(canvas, row)[0].astype(int), np.atleast_3d(theirs), atol=1)


@pytest.mark.gpu
def test_replays_in_a_graph(rng):
    def run(*images):
        return oarlock.letterbox(images, (96, 128), swap_rb=True)[0]

    assert_replays(run, run, lambda: [noise(rng, 200, 310, 3), noise(rng, 4, 50, 33, 3)])


@pytest.mark.gpu
def test_more_images_than_a_grid_has_rows(rng):
    def run(images):
        return oarlock.letterbox(images, 2, **LEVELS)[0]

    assert_replays(run, run, lambda: [noise(rng, 70000, 3, 3, 1)])
