from differentiable.inputs import real

CALLS = {
    "masked_select": ("masked_select", real(3, 4), real(3, 4) > 0),
    "masked_select broadcast": ("masked_select", real(3, 1), real(2, 1, 4) > 0),
    "median": ("median", real(4, 3), 0),
    "median of all": ("median", real(3, 3)),
    "median min": ("median", real(2, 4, 3), 1, True, "min"),
    "quantile": ("quantile", real(3, 5), [0.3]),
    "quantile several": ("quantile", real(3, 2, 2), [0.9, 0.0, 0.4], [2, 0], True),
    "quantile midpoint": ("quantile", real(2, 4), [0.5, 1.0], [1], False, "midpoint"),
}  # fmt: skip
