# What the scripts here share. Whatever they install goes in $work, which a later call reuses.
set -euo pipefail
checkout=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
work=${STREAMNDR_CI_FOLDER:-${XDG_CACHE_HOME:-$HOME/.cache}/streamndr-ci}
mkdir -p "$work"
export PIP_DISABLE_PIP_VERSION_CHECK=1 PIP_PROGRESS_BAR=off OPENBLAS_NUM_THREADS=1

# Downloads fail now and then. Tests are never tried twice.
retried() { "$@" || { sleep 5 && "$@"; } || { sleep 30 && "$@"; }; }

# one_at_a_time COMMAND...: two stages may want to install at the same moment.
one_at_a_time() { (flock 9 && "$@") 9>"$work/lock" >&2; }

# debian_packages NAME...
debian_packages() {
    if dpkg-query -W -f='${db:Status-Abbrev}\n' "$@" 2>&1 | awk '$0 != "ii " { exit 1 }'; then return; fi
    local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300 -o Dpkg::Use-Pty=0)
    [[ $EUID == 0 ]] || apt=(sudo "${apt[@]}")
    one_at_a_time retried "${apt[@]}" update
    one_at_a_time retried "${apt[@]}" install --no-install-recommends "$@"
}

# conda_python FOLDER VERSION [OPTION...]: a Python from conda-forge, which has them for other systems too.
conda_python() {
    if [[ -e $1/complete ]]; then return; fi
    command -v micromamba >/dev/null || { echo "This needs micromamba on PATH." >&2 && return 1; }
    one_at_a_time retried micromamba create --yes --quiet --prefix "$1" --channel conda-forge "python=$2" "${@:3}"
    touch "$1/complete"
}

# uv fills an environment in seconds, and can do so for another system.
uv_install() {
    one_at_a_time fetch_uv
    retried "$work/uv/bin/uv" pip install --quiet "$@" >&2
}

fetch_uv() {
    [[ -x $work/uv/bin/uv ]] || { python3 -m venv "$work/uv" && retried "$work/uv/bin/pip" install --quiet --quiet uv; }
}

# foreign_packages FOLDER PLATFORM VERSION OPTION...: the project's dependencies for a Python that cannot run here.
foreign_packages() {
    uv_install --target "$1" --python-platform "$2" --python-version "$3" --only-binary :all: \
        --requirements "$checkout/pyproject.toml" "${@:4}"
}
