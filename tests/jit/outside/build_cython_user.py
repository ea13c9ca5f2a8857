"""Builds the user's extension in place. Windows may have no compiler, so it borrows pacbound's."""

import runpy
import sys

from Cython.Build import cythonize
from setuptools import Extension, setup

ours = runpy.run_path(sys.argv[1])
macros = [ours["ABI_MACRO"]] if sys.platform == "win32" else []  # as that build links
extension = Extension("cython_user", ["cython_user.pyx"], define_macros=macros)
setup(
    ext_modules=cythonize([extension]),
    cmdclass=ours["COMMANDS"],
    py_modules=[],
    script_args=["build_ext", "--inplace"],
)
