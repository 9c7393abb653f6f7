#!/usr/bin/env bash
# Installs spvcfg outside the checkout, from a wheel built from the sdist and from a git URL, and
# uses it with no SPIRV-Tools. Each Python given as an argument also runs the tests on that wheel.
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
python=$root/.venv/bin/python
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

install() { # folder, interpreter, requirement
    "$2" -m venv --without-pip "$1"
    "$python" -m pip --python "$1/bin/python" install --quiet "$3"
}

git clone --quiet "$root" clone
"$python" -m build --outdir dist clone >build.log 2>&1 || { cat build.log; exit 1; }
wheel=$(echo "$scratch"/dist/*-cp310-abi3-*.whl)
install from-wheel "$python" "$wheel"
install from-git "$python" "git+file://$scratch/clone"

# A machine with no C compiler: the build fetches Zig, for pip and for pre-commit alike.
mkdir bare
for program in git sh env uname basename dirname sed grep expr cat; do
    ln -s "$(command -v $program)" bare
done
bare() { PATH=$scratch/bare PRE_COMMIT_HOME=$scratch/hooks "$@"; }
bare install no-compiler "$(realpath "$python")" "git+file://$scratch/clone"
git init --quiet shaders && cp "$root/test_vectors/phis/phi-count.spv" shaders && git -C shaders add .
(cd shaders && bare "$python" -m pre_commit try-repo ../clone spvcfg --all-files >../findings) || true
grep -q 'error\[phi-count\]' findings || { cat findings; exit 1; }

for venv in from-wheel from-git no-compiler; do
    env -i "$venv/bin/spvcfg" "$root/examples"
    status=0
    env -i "$venv/bin/spvcfg" "$root/test_vectors/phis/phi-count.spv" >findings || status=$?
    [[ $status == 1 ]] && grep -q 'error\[phi-count\]' findings || { echo "$venv missed a fault"; exit 1; }
done

mv clone/spvcfg source # so that the tests can only import the wheel
for other in "$@"; do
    rm -rf other
    install other "$other" "$wheel[test]"
    other/bin/python --version
    (
        cd clone
        SPVCFG_CHECKOUT=$root PATH=$root/.tools/bin:$PATH "$scratch/other/bin/python" -m pytest -q
    )
done
