"""Builds the Cython bindings over the C kernels; the metadata is in pyproject.toml."""

import os
from glob import glob

from Cython.Build import cythonize
from setuptools import Extension, setup

# Baseline flags only: each back end names its own instruction set and is chosen at run time.
OPTIMIZE = os.environ.get("PACBOUND_OPTIMIZE", "-O3")  # sanitizer builds compile far faster at -O1
FLAGS = [OPTIMIZE, "-std=gnu11", "-ffp-contract=off", "-fno-math-errno", "-g0"]
FLAGS.append("-fvisibility=hidden")  # other libraries may have a pb_ prefix too

extensions = [
    Extension(
        "pacbound._core",
        ["src/pacbound/_core.pyx", *sorted(glob("csrc/*.c"))],
        include_dirs=["csrc"],
        depends=sorted(glob("csrc/**/*.h", recursive=True)),
        libraries=["m"],
        extra_compile_args=FLAGS,
    ),
    Extension("pacbound.capi", ["src/pacbound/capi.pyx"], extra_compile_args=FLAGS),
]

setup(ext_modules=cythonize(extensions, build_dir="build/cython", include_path=["src", "csrc"]))
