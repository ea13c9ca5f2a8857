"""Builds the Cython bindings over the C kernels; the metadata is in pyproject.toml."""

import os
import subprocess
import sys
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from copy import copy
from glob import glob
from importlib.resources import files
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

# Baseline flags only: each back end names its own instruction set and is chosen at run time.
OPTIMIZE = os.environ.get("PACBOUND_OPTIMIZE", "-O3")  # sanitizer builds compile far faster at -O1
# These come after CFLAGS and undo its -Ofast or -ffast-math, which would drop the checks for NaN
# and the outward rounding, and link in code that makes the whole process flush subnormal numbers.
STRICT_MATH = [OPTIMIZE, "-fno-fast-math"]
FLAGS = [*STRICT_MATH, "-std=gnu11", "-ffp-contract=off", "-fno-math-errno", "-g0"]
FLAGS.append("-fvisibility=hidden")  # other libraries may have a pb_ prefix too

# One wheel serves every Python from 3.11 on, except the free-threaded ones, which lack this ABI.
IS_FREE_THREADED = bool(sysconfig.get_config_var("Py_GIL_DISABLED"))
ABI_MACRO = ("Py_GIL_DISABLED", "1") if IS_FREE_THREADED else ("Py_LIMITED_API", "0x030B0000")
WHEEL_OPTIONS = {} if IS_FREE_THREADED else {"py_limited_api": "cp311"}

# What MinGW's own library would have supplied, and the same function in ntdll and in Python.
OTHER_NAMES = {"___chkstk_ms": "__chkstk", "vsnprintf": "PyOS_vsnprintf"}

# Each vectorized.c is compiled once with each of these macros; see csrc/simd/backend.h.
BACKENDS = ["PB_PORTABLE", "PB_AVX2", "PB_AVX512", "PB_NEON"]


class Build(build_ext):
    """Compiles on every CPU, and each subject's vector code once for each back end."""

    def build_extension(self, extension: Extension) -> None:
        compiled = copy(extension)
        compiled.extra_objects = self.compile_all(extension)
        compiled.sources = []
        compiled.depends = compiled.extra_objects
        super().build_extension(compiled)

    def compile_all(self, extension: Extension) -> list[str]:
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            jobs = [
                pool.submit(self.compile_one, extension, source, backend)
                for source in extension.sources
                for backend in (BACKENDS if Path(source).name == "vectorized.c" else BACKENDS[:1])
            ]
        return [job.result() for job in jobs]

    def compile_one(self, extension: Extension, source: str, backend: str) -> str:
        (output,) = self.compiler.compile(
            [source],
            output_dir=os.path.join(self.build_temp, backend),
            macros=[*extension.define_macros, (backend, "1")],
            include_dirs=extension.include_dirs,
            debug=self.debug,
            extra_postargs=extension.extra_compile_args,
        )
        return output


class BuildWithZig(Build):
    """MSVC lacks the kernels' vector extensions, so Windows takes the Clang inside ziglang.

    `zig cc` would first build a C library of its own, through a cache that does not work under
    Wine. Its compiler and linker are called directly instead, on Windows' own C library. So the
    module has no start-up code, and the C must not rely on a constructor.
    """

    def build_extension(self, extension: Extension) -> None:
        if self.plat_name != "win-amd64":
            raise RuntimeError(f"on Windows, pacbound needs an x86-64 Python, not {self.plat_name}")
        library = Path(self.get_ext_fullpath(extension.name))
        self.mkpath(self.build_temp)
        self.mkpath(str(library.parent))
        self._link(self.compile_all(extension), library)

    def compile_one(self, extension: Extension, source: str, backend: str) -> str:
        headers = files("ziglang") / "lib"
        path = Path(source)
        output = os.path.join(self.build_temp, f"{path.parent.name}_{path.stem}_{backend}.obj")
        options = ["--target=x86_64-windows-gnu", "-nostdinc", "-DMS_WIN64", "-DNDEBUG"]
        options.append("-fno-builtin-sin")  # or it is merged with cos into what Windows lacks
        options += ["-isystem", headers / "include"]
        options += ["-isystem", headers / "libc/include/any-windows-any"]
        options += [f"-I{folder}" for folder in extension.include_dirs + self.include_dirs]
        options += [f"-D{name}={value}" for name, value in extension.define_macros]
        zig(
            "clang",
            *options,
            f"-D{backend}",
            *extension.extra_compile_args,
            "-c",
            source,
            "-o",
            output,
        )
        return output

    def _link(self, objects: list[str], output: Path) -> None:
        python = f"python3{sys.version_info.minor}t.lib" if IS_FREE_THREADED else "python3.lib"
        system = Path(os.environ["SYSTEMROOT"], "System32")
        libraries = [Path(sys.base_prefix, "libs", python), system / "ucrtbase.dll"]
        libraries += [system / "kernel32.dll", system / "ntdll.dll"]
        options = ["-lldmingw", "-dll", "-noentry", "-noimplib", f"-out:{output}"]
        options += [f"-alternatename:{ours}={theirs}" for ours, theirs in OTHER_NAMES.items()]
        zig("lld-link", *options, *objects, *libraries)


def zig(*arguments: object) -> None:
    subprocess.run([sys.executable, "-m", "ziglang", *map(str, arguments)], check=True)


def binding(name: str, *c_files: str) -> Extension:
    return Extension(
        f"pacbound.{name}",
        [f"src/pacbound/{name}.pyx", *c_files],
        include_dirs=["csrc"],
        depends=sorted(glob("csrc/**/*.h", recursive=True)),
        libraries=["m"],
        define_macros=[ABI_MACRO],
        extra_compile_args=FLAGS,
        extra_link_args=STRICT_MATH,
        py_limited_api=not IS_FREE_THREADED,
    )


COMMANDS = {"build_ext": BuildWithZig if sys.platform == "win32" else Build}

if __name__ == "__main__":
    extensions = [binding("_core", *sorted(glob("csrc/*/*.c"))), binding("capi")]
    setup(
        ext_modules=cythonize(extensions, build_dir="build/cython", include_path=["src"]),
        cmdclass=COMMANDS,
        options={"bdist_wheel": WHEEL_OPTIONS},
    )
