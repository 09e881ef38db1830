"""Fixtures for all tests. backends.py has the `backend` object's methods, and lists of dtypes."""

import contextlib

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

import backends
import oarlock

settings.register_profile(
    "quick",
    max_examples=25,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
# pytest --hypothesis-profile=thorough
settings.register_profile(
    "thorough", settings.get_profile("quick"), max_examples=1000, derandomize=False
)
settings.load_profile("quick")


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and "cuda" not in [each.kind for each in oarlock.devices()]:
        pytest.skip("there is no CUDA device")


@pytest.fixture(scope="session", params=backends.available())
def backend(request):
    """Each kind of tensor on each device that is present."""
    cls, place = request.param
    return cls(f"{cls.__name__} on {place}", place)


@pytest.fixture(
    scope="session",
    params=[
        pytest.param("cpu", marks=pytest.mark.peers),
        pytest.param("cuda", marks=pytest.mark.gpu),
    ],
)
def torch_device(request):
    return request.param


@pytest.fixture
def routes():
    """`with routes("+copy.weave"):` forces choices of route, and fails unless each is then made."""

    @contextlib.contextmanager
    def force(*choices):
        oarlock._core.force_routes(",".join(choices))
        try:
            yield
        finally:
            met = oarlock._core.force_routes(None).split(",")
        assert set(choices) <= set(met)

    return force


@pytest.fixture
def rng():
    return np.random.default_rng(0)
