"""max_pool2d, avg_pool2d and adaptive_avg_pool2d."""

import importlib
import inspect

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import oarlock
from backends import FLOATS
from graphs import assert_replays
from views import assert_same_bits, laid_out

NAN, INF = np.nan, np.inf
LAYOUTS = ["dense", "dense", "transposed", "transposed", "cropped", "reversed", "broadcast"]
seeds = st.integers(0, 2**32).map(np.random.default_rng)


def sliding(pixels, kernel, stride, before, after, ceil_mode=False):
    """Each window's pixels, and its size with the padding."""
    room = before + pixels + after - kernel
    count = (-(-room // stride) if ceil_mode else room // stride) + 1
    starts = [start for start in range(-before, count * stride - before, stride) if start < pixels]
    return [
        (slice(max(start, 0), min(start + kernel, pixels)), min(kernel, pixels + after - start))
        for start in starts
    ]


def adaptive(pixels, count):
    return [(slice(i * pixels // count, -(-(i + 1) * pixels // count)), 0) for i in range(count)]


def each_window(x, sides, fold):
    """`fold(pixels, rows, columns, padded size)` of each window of an NCHW array, in f64."""
    x = x.astype(np.float64)
    folds = [
        [fold(x[:, :, ys, xs].reshape(*x.shape[:2], -1), ys, xs, h * w) for xs, w in sides[1]]
        for ys, h in sides[0]
    ]
    return np.array(folds).transpose(2, 3, 0, 1)


def means(x, sides, exclusive=True, divisor=None):
    def mean(pixels, rows, columns, padded):
        return pixels.sum(2) / (divisor or (pixels.shape[2] if exclusive else padded))

    return each_window(x, sides, mean)


def maxima(x, sides):
    def winner(pixels, rows, columns, _):
        down, across = np.divmod(pixels.argmax(2), columns.stop - columns.start)
        return (rows.start + down) * x.shape[3] + columns.start + across

    return each_window(x, sides, lambda pixels, *_: pixels.max(2)), each_window(x, sides, winner)


class Image:
    """Random pixels in some data format and layout. `x` has them as NCHW."""

    def __init__(self, rng, values):
        self.format = str(rng.choice(["NCHW", "NHWC"]))
        self.dtype = FLOATS[rng.integers(len(FLOATS))]
        shape = rng.integers(1, 3), rng.choice([1, 3, 4, 8, 11, 19, 40]), *rng.integers(1, 23, 2)
        given = values(shape).astype(self.dtype)
        if self.format == "NHWC":
            given = given.transpose(0, 2, 3, 1)
        layout = rng.choice(LAYOUTS)
        if layout != "transposed":
            given = laid_out(given.copy(), layout)
        elif self.format == "NCHW":
            given = given.transpose(0, 2, 3, 1).copy().transpose(0, 3, 1, 2)
        self.given, self.x = given, self.as_nchw(given)

    def as_nchw(self, array):
        return array.transpose(0, 3, 1, 2) if self.format == "NHWC" else array

    def draw_windows(self, rng):
        """The options of sliding windows, and those windows."""
        kernel = rng.integers(1, rng.choice([4, 7, 20]), 2)
        stride, ceil_mode = rng.integers(1, rng.choice([2, 3, 6]), 2), bool(rng.integers(2))
        padding = rng.integers(kernel[:, None], size=(2, 2))
        padding[:, 0] = np.maximum(padding[:, 0], kernel - self.x.shape[2:])
        sides = [
            sliding(self.x.shape[2 + i], kernel[i], stride[i], *padding[i], ceil_mode)
            for i in (0, 1)
        ]
        options = {"kernel_size": kernel, "stride": stride, "padding": padding.ravel()}
        return options | {"ceil_mode": ceil_mode, "data_format": self.format}, sides

    def assert_close(self, result, expected):
        assert result.dtype == self.dtype
        ulps = 6 if self.dtype.itemsize > 2 else 1
        rtol = ulps * float(ml_dtypes.finfo(self.dtype).eps)
        assert_allclose(self.as_nchw(result).astype(np.float64), expected, rtol, strict=True)


@given(seeds)
def test_maxima_and_their_first_pixels(backend, rng):
    def values(shape):
        odd = rng.choice([NAN, -NAN, INF, -INF, -0.0], shape)
        usual = rng.integers(-9, 2, shape) if rng.random() < 0.9 else -INF
        return np.where(rng.random(shape) < rng.choice([0, 0.05]), odd, usual)

    image = Image(rng, values)
    options, sides = image.draw_windows(rng)
    x, (expected, pixels) = backend.put(image.given), maxima(image.x, sides)
    plain = backend.get(oarlock.max_pool2d(x, **options))
    masked, mask = backend.get(oarlock.max_pool2d(x, return_mask=True, **options))
    assert plain.dtype == masked.dtype == image.dtype
    for result in (plain, masked):
        assert_array_equal(image.as_nchw(result).astype(np.float64), expected, strict=True)
    assert_array_equal(image.as_nchw(mask), pixels.astype(np.int32), strict=True)


@given(seeds, st.booleans(), st.sampled_from([None, None, 3]))
def test_means(backend, rng, exclusive, divisor):
    image = Image(rng, lambda shape: rng.random(shape) + 1)
    options, sides = image.draw_windows(rng)
    options |= {"exclusive": exclusive, "divisor_override": divisor}
    result = oarlock.avg_pool2d(backend.put(image.given), **options)
    image.assert_close(backend.get(result), means(image.x, sides, exclusive, divisor))


@given(seeds)
def test_adaptive_means(backend, rng):
    image = Image(rng, lambda shape: rng.random(shape) + 1)
    sizes = [[None, 1, 1, 2, 3, 7, 25][i] for i in rng.integers(7, size=2)]
    sides = [adaptive(own, size or own) for own, size in zip(image.x.shape[2:], sizes, strict=True)]
    result = oarlock.adaptive_avg_pool2d(backend.put(image.given), sizes, image.format)
    image.assert_close(backend.get(result), means(image.x, sides))


@given(seeds, st.booleans())
def test_the_gradient_of_a_mean_is_its_transpose(backend, rng, is_adaptive):
    image = Image(rng, rng.random)
    x = backend.put(image.given.astype(np.float64))
    if is_adaptive:
        options = {"data_format": image.format}
        y = oarlock.adaptive_avg_pool2d(x, rng.integers(1, 9, 2), **options)
    else:
        options = image.draw_windows(rng)[0] | {"exclusive": bool(rng.integers(2))}
        y = oarlock.avg_pool2d(x, **options)
    weights = rng.random(tuple(y.shape))
    gradient = oarlock.adaptive_avg_pool2d_grad if is_adaptive else oarlock.avg_pool2d_grad
    found = backend.get(gradient(x, backend.put(weights), **options))
    assert_allclose((found * backend.get(x)).sum(), (weights * backend.get(y)).sum(), 1e-12)


@pytest.mark.parametrize(
    ("padding", "same_as"),
    [
        (1, [1, 1, 1, 1]),
        ((1, 2), [1, 1, 2, 2]),
        ([[0, 0], [0, 0], [1, 0], [0, 2]], [1, 0, 0, 2]),
        ("same", [0, 1, 1, 1]),
        ("VALID", [0, 0, 0, 0]),
    ],
)
def test_forms_of_padding(rng, padding, same_as):
    x = rng.random((1, 2, 6, 7))
    sides = [sliding(6, 3, 2, *same_as[:2]), sliding(7, 3, 2, *same_as[2:])]
    assert_array_equal(oarlock.max_pool2d(x, 3, 2, padding), maxima(x, sides)[0])
    assert_allclose(oarlock.avg_pool2d(x, 3, 2, padding, exclusive=False), means(x, sides, False))


def test_pairs_of_padding_follow_the_data_format():
    padding = [(0, 0), (1, 0), (1, 1), (0, 0)]
    pooled = oarlock.max_pool2d(np.ones((1, 4, 4, 3)), 2, 1, padding, data_format="NHWC")
    assert pooled.shape == (1, 4, 5, 3)


def test_ceil_mode_adds_no_window_of_padding_alone():
    x = np.arange(5.0).reshape(1, 1, 1, 5)
    assert oarlock.max_pool2d(x, (1, 2), ceil_mode=True).ravel().tolist() == [1, 3, 4]
    assert oarlock.max_pool2d(x, (1, 2), None, (0, 1), ceil_mode=True).ravel().tolist() == [0, 2, 4]


def test_a_kernel_may_overhang_by_less_than_a_stride():
    assert oarlock.avg_pool2d(np.float32([[[[1, 3]]]]), 3).tolist() == [[[[2]]]]


@pytest.mark.parametrize("data_format", ["NCHW", "NHWC"])
@pytest.mark.parametrize("size", [1, 2])
def test_a_long_mean_is_accurate(backend, data_format, size):
    for value in (np.float32(0.1), np.float16(60000)):
        x = np.full((1, 2, 300, 300) if data_format == "NCHW" else (1, 300, 300, 2), value)
        result = backend.get(oarlock.adaptive_avg_pool2d(backend.put(x), size, data_format))
        assert_allclose(result, value, rtol=4e-7)


def test_a_mean_keeps_an_infinity_to_its_own_windows(backend):
    x = np.ones((1, 1, 2, 40), np.float32)
    x[..., 0, 17] = INF
    result = backend.get(oarlock.avg_pool2d(backend.put(x), (2, 3), 1))
    assert result.ravel().tolist() == [1] * 15 + [INF] * 3 + [1] * 20


@pytest.mark.parametrize("shape", [(0, 2, 4, 4), (2, 0, 4, 4)])
def test_no_images_or_no_channels(backend, shape):
    x = backend.put(np.zeros(shape, np.float32))
    for pool in (oarlock.max_pool2d, oarlock.avg_pool2d, oarlock.adaptive_avg_pool2d):
        assert backend.get(pool(x, 2)).shape == (*shape[:2], 2, 2)


def test_no_windows_give_a_gradient_of_zeros(backend):
    x = backend.put(np.ones((1, 2, 3, 3), np.float32))
    for sizes in ((0, 2), (2, 0)):
        pooled = oarlock.adaptive_avg_pool2d(x, sizes)
        assert tuple(pooled.shape) == (1, 2, *sizes)
        assert not backend.get(oarlock.adaptive_avg_pool2d_grad(x, pooled)).any()


def test_out_may_be_strided_but_not_the_input(rng):
    x, out = rng.random((2, 3, 5, 5)), np.zeros((2, 5, 5, 3)).transpose(0, 3, 1, 2)
    assert oarlock.max_pool2d(x, 3, 1, 1, out=out) is out
    assert_array_equal(out, oarlock.max_pool2d(x, 3, 1, 1))
    with pytest.raises(ValueError, match="overlap"):
        oarlock.max_pool2d(x, 3, 1, 1, out=x)


def test_sums_do_not_depend_on_the_threads(rng):
    x, threads = rng.normal(size=(3, 16, 61, 67)).astype(np.float32), oarlock.num_threads()

    def run(count):
        oarlock.set_num_threads(count)
        pooled = oarlock.avg_pool2d(x, 3, 2, 1)
        gradient = oarlock.avg_pool2d_grad(x, pooled, 3, 2, 1)
        return pooled, gradient, oarlock.adaptive_avg_pool2d(x, 6), oarlock.avg_pool2d(x, 5, 1, 2)

    try:
        for one, many in zip(run(1), run(3), strict=True):
            assert_same_bits(one, many)
    finally:
        oarlock.set_num_threads(threads)


@pytest.mark.parametrize(
    ("op", "options", "message"),
    [
        ("max_pool2d", {"kernel_size": 0}, "kernel_size is 0"),
        ("max_pool2d", {"kernel_size": (1, 2, 3)}, "kernel_size has 3 items"),
        ("max_pool2d", {"kernel_size": 7, "stride": 1}, "is 7, but the height of x is 4"),
        ("max_pool2d", {"kernel_size": 2, "stride": (1, -1)}, "stride is -1"),
        ("max_pool2d", {"kernel_size": 2, "padding": -1}, "padding is -1"),
        ("max_pool2d", {"kernel_size": 2, "padding": 2}, "padding is 2; it must be less than"),
        ("max_pool2d", {"kernel_size": 2, "padding": "full"}, "padding is 'full'"),
        ("max_pool2d", {"kernel_size": 2, "padding": [[1, 1]] * 4}, "channels must be 0"),
        ("max_pool2d", {"kernel_size": 2, "padding": [[1, 1]] * 2}, "a pair for each of 4 axes"),
        ("avg_pool2d", {"kernel_size": 2, "padding": "VALID", "ceil_mode": True}, "ceil_mode"),
        ("avg_pool2d", {"kernel_size": 2, "divisor_override": 0}, "divisor_override is 0"),
        ("avg_pool2d", {"kernel_size": 2, "data_format": "CHWN"}, "data_format is 'CHWN'"),
        ("adaptive_avg_pool2d", {"output_size": -1}, "output_size is -1"),
        ("adaptive_avg_pool2d_grad", {"out_grad": np.ones((1, 3, 2, 2))}, "out_grad must have"),
        ("avg_pool2d_grad", {"out_grad": np.ones((1, 2, 3, 3)), "kernel_size": 2}, "out_grad must"),
    ],
)  # fmt: skip
def test_errors_name_the_argument(op, options, message):
    with pytest.raises(ValueError, match=f"^{op}: .*{message}"):
        getattr(oarlock, op)(np.ones((1, 2, 4, 5)), **options)


@pytest.mark.parametrize("op", ["max_pool2d", "avg_pool2d", "adaptive_avg_pool2d"])
def test_x_must_be_a_batch_of_float_images(op):
    for shape in ((2, 4, 4), (1, 2, 0, 4)):
        with pytest.raises(ValueError, match=f"^{op}: x has shape"):
            getattr(oarlock, op)(np.ones(shape), 1)
    with pytest.raises(TypeError, match=f"^{op}: .*int32"):
        getattr(oarlock, op)(np.ones((1, 2, 4, 4), np.int32), 1)


@pytest.mark.peers
@pytest.mark.parametrize("op", ["max_pool2d", "avg_pool2d", "adaptive_avg_pool2d"])
def test_the_signature_is_paddles(op):
    def parameters(module, extra):
        found = inspect.signature(getattr(module, op)).parameters.values()
        return [(each.name, each.default) for each in found if each.name != extra]

    functional = importlib.import_module("paddle.nn.functional")
    assert parameters(oarlock, "out") == parameters(functional, "name")


@pytest.mark.peers
@given(seeds, st.sampled_from(["NCHW", "NHWC"]), st.booleans())
def test_against_paddle(rng, data_format, exclusive):
    paddle = importlib.import_module("paddle")
    x = paddle.to_tensor(rng.random(rng.integers(5, 12, 4)))
    kernel = rng.integers(3, 6, 2).tolist()
    padding = [1, [0, 1], [1, 0, 0, 1], "SAME", "VALID"][rng.integers(5)]
    ceil_mode = padding != "VALID" and bool(rng.integers(2))
    window = {"kernel_size": kernel, "stride": 2, "padding": padding, "ceil_mode": ceil_mode}
    is_even = padding not in ([1, 0, 0, 1], "SAME")  # Paddle miscounts other padding
    for op, options in [
        ("max_pool2d", window),
        ("avg_pool2d", window | {"exclusive": exclusive or not is_even}),
        ("adaptive_avg_pool2d", {"output_size": kernel}),
    ]:
        ours, theirs = (
            getattr(module, op)(x, data_format=data_format, **options).numpy()
            for module in (oarlock, paddle.nn.functional)
        )
        assert_allclose(ours, theirs, 1e-12, strict=True)
    if data_format == "NCHW":
        ours, theirs = (
            module.max_pool2d(x, kernel, 2, 1, True, ceil_mode)[1].numpy()
            for module in (oarlock, paddle.nn.functional)
        )
        assert_array_equal(ours, theirs, strict=True)


@given(seeds, st.booleans(), st.booleans())
def test_values_and_gradients_against_pytorch(torch_device, rng, ceil_mode, exclusive):
    torch = importlib.import_module("torch")
    theirs = torch.nn.functional
    values = rng.integers(4, size=(2, 3, *rng.integers(5, 12, 2)))  # with ties
    x = torch.tensor(values, dtype=torch.float64, device=torch_device, requires_grad=True)
    kernel = rng.integers(1, 6, 2)
    window = kernel.tolist(), rng.integers(1, 4, 2).tolist(), rng.integers(kernel // 2 + 1).tolist()
    for ours, expected in [
        (
            oarlock.max_pool2d(x, *window, ceil_mode=ceil_mode),
            theirs.max_pool2d(x, *window, ceil_mode=ceil_mode),
        ),
        (
            oarlock.avg_pool2d(x, *window, ceil_mode, exclusive),
            theirs.avg_pool2d(x, *window, ceil_mode, not exclusive),
        ),
        (oarlock.adaptive_avg_pool2d(x, window[0]), theirs.adaptive_avg_pool2d(x, window[0])),
    ]:
        torch.testing.assert_close(ours, expected)
        weights = torch.rand_like(expected)
        torch.testing.assert_close(*(torch.autograd.grad(y, x, weights) for y in (ours, expected)))


@pytest.mark.peers
@given(seeds, st.sampled_from(["EXPLICIT", "EXPLICIT", "SAME"]))
def test_traced_shapes_agree_with_inference(rng, algorithm):
    formulas = importlib.import_module("oarlock.torch._formulas.windows").FORMULAS
    image = Image(rng, np.zeros)
    options = {name: np.array(value).tolist() for name, value in image.draw_windows(rng)[0].items()}
    options |= {"x": image.given, "padding_algorithm": algorithm}
    ((_, shape),) = oarlock._core.infer("max_pool2d", **options)
    assert formulas["max_pool2d"](type("Call", (), options)) == [list(shape)]


@pytest.mark.peers
def test_a_model_compiles_once_for_every_size():
    torch = importlib.import_module("torch")
    importlib.import_module("oarlock.torch")

    def model(x):
        y = oarlock.max_pool2d(x, 3, 2, "SAME")
        y = oarlock.adaptive_avg_pool2d(oarlock.avg_pool2d(y, 2, ceil_mode=True), (None, 3))
        return y * oarlock.avg_pool2d(x, x.shape[2:])

    def check(*shape):
        x = torch.randn(shape, requires_grad=True)
        results = compiled(x), model(x)
        torch.testing.assert_close(*results)
        torch.testing.assert_close(*(torch.autograd.grad(y.sum(), x) for y in results))

    torch.compiler.reset()
    compiled = torch.compile(model, fullgraph=True, dynamic=True, backend="aot_eager")
    check(2, 4, 9, 14)
    with torch.compiler.set_stance("fail_on_recompile"):
        check(3, 5, 16, 11)


@pytest.mark.gpu
def test_pooling_in_a_graph(rng):
    sides = [sliding(10, 3, 2, 1, 1)] * 2
    assert_replays(
        lambda x: oarlock.max_pool2d(x.permute(0, 3, 1, 2), 3, 2, 1),
        lambda x: maxima(x.transpose(0, 3, 1, 2), sides)[0],
        lambda: [rng.random((2, 10, 10, 4), np.float32)],
    )


@pytest.mark.gpu
@pytest.mark.large
def test_more_windows_than_32_bits_count():
    cupy = importlib.import_module("cupy")
    x = cupy.zeros((1, 1, 46_400, 46_400), "float16")
    x[..., -1, -2] = 8
    for pool, value in ((oarlock.max_pool2d, 8), (oarlock.avg_pool2d, 2)):
        pooled = pool(x, 2, 1)[0, 0]
        assert pooled[-2:, -3:].tolist() == [[0, 0, 0], [0, value, value]]
        assert not pooled[:-1].any()
    del x, pooled
    cupy.get_default_memory_pool().free_all_blocks()
