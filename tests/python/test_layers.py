"""The direction of includes between the folders of src."""

import re
from pathlib import Path

import pytest

SOURCES = Path(__file__).parents[2] / "src"
# Each folder, and those that it may include besides itself.
BELOW = {
    "math": [],
    "core": ["math"],
    "simd": ["math", "core"],
    "cpu": ["math", "core"],
    "gpu": ["math", "core"],
    "engines": ["math", "core", "simd", "cpu", "gpu"],
    "check": ["math", "core"],
    "ops": ["math", "core", "simd", "cpu", "gpu", "engines", "check"],
}
# The harness finds each operator's reference through the list of operators.
EXCEPTIONS = {("check/reference.c", "ops/operators.def")}


def test_every_folder_has_its_place():
    assert sorted(path.name for path in SOURCES.iterdir() if path.is_dir()) == sorted(BELOW)


@pytest.mark.parametrize("folder", BELOW)
def test_includes_lead_only_to_lower_layers(folder):
    includes = {
        (str(file.relative_to(SOURCES)), included)
        for file in (SOURCES / folder).rglob("*.*")
        for included in re.findall(
            r'^#(?:include|define \w+) "(.+/.+\.\w+)"', file.read_text(), re.M
        )
    }
    assert includes
    allowed = {folder, *BELOW[folder]}
    assert {pair for pair in includes if pair[1].split("/")[0] not in allowed} <= EXCEPTIONS
