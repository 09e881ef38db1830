"""Where the package keeps the C library's files."""

import os

PREFIX = os.path.dirname(os.path.abspath(__file__))


def get_include() -> str:
    """The directory to pass to a C compiler's -I, for <oarlock/oarlock.h> and plug-ins."""
    return os.path.join(PREFIX, "include")


def get_cmake_dir() -> str:
    """The value of oarlock_DIR with which CMake's find_package(oarlock) finds this installation."""
    return os.path.join(PREFIX, "lib", "cmake", "oarlock")


def get_pkgconfig_dir() -> str:
    """The entry of PKG_CONFIG_PATH with which pkg-config finds this installation."""
    return os.path.join(PREFIX, "lib", "pkgconfig")
