# Linux on x86-64, for .ci/wheels.
source "$root/.ci/platforms/manylinux.sh"
tests=(tests)

prepare() { python3 -m venv "$work/linux"; }

build_wheel() { manylinux_wheel x86_64 "$1" "$2"; }

install_wheel() {
    python_there -m pip install -q "$1[test]"
    python_there -m pip install -q --no-deps --force-reinstall "$1"
}

python_there() { "$work/linux/bin/python" "$@"; }
