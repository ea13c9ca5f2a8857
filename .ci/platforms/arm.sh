# Linux on aarch64, for .ci/wheels: Debian's arm64 Python and PyPI's wheels, under qemu-user.
source "$root/.ci/platforms/manylinux.sh"
tests=(tests/kernels tests/bounds tests/classes)
arm=$work/arm

# Unpacked into a folder, with a state of apt's own, so that this system's packages stay as they are.
unpack_debian_python() {
    local state=$work/apt package
    mkdir -p "$state"/{lists,archives}/partial "$arm"
    touch "$state/status"
    local apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64
        -o "Dir::State=$state" -o "Dir::State::status=$state/status" -o "Dir::Cache=$state")
    quietly "${apt[@]}" update
    quietly "${apt[@]}" install -y --download-only --no-install-recommends \
        python3 libpython3-dev libstdc++6
    for package in "$state"/archives/*.deb; do dpkg -x "$package" "$arm"; done
}

prepare() {
    need_packages qemu-user
    [[ -e $arm/usr/bin/python3 ]] || unpack_debian_python
    version=$(readlink "$arm/usr/bin/python3" | grep -o '3\..*')
    site=$arm/usr/local/lib/python$version/dist-packages
    # The launcher is sys.executable too, so that the processes which the tests start are emulated.
    cat >"$arm/usr/bin/emulated" <<END
#!/bin/sh
exec qemu-aarch64 -cpu neoverse-n1 -L "$arm" -0 "\$0" "$arm/usr/bin/python3" "\$@"
END
    chmod +x "$arm/usr/bin/emulated"
}

build_wheel() {
    local headers="-I$arm/usr/include/python$version -idirafter $arm/usr/include"
    manylinux_wheel aarch64 "$1" "$2" "$headers"
}

install_wheel() {
    local minor platforms=(--platform manylinux2014_aarch64)
    for minor in {17..36}; do platforms+=(--platform "manylinux_2_${minor}_aarch64"); done
    "$tools/pip" install -q --upgrade --target "$site" --only-binary :all: \
        --python-version "$version" "${platforms[@]}" "$1[test]"
}

python_there() { "$arm/usr/bin/emulated" "$@"; }
