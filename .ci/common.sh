# What .ci/run and .ci/wheels share. Both source it from the root of the checkout.

# The version that pyproject.toml builds with on Windows.
ZIGLANG=$(grep -m1 -o 'ziglang==[0-9.*]*' pyproject.toml | head -1)

# Another version may lay the same C out differently.
CLANG_FORMAT=clang-format==23.1.8

step() { echo "== $1 (at ${SECONDS} s)"; }

# Shows a command's output only if it fails.
quietly() {
    local output
    output=$("$@" 2>&1) || { echo "$output"; return 1; }
}

need_packages() {
    dpkg -s "$@" >/dev/null 2>&1 && return
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@" >/dev/null
}
