# shellcheck shell=bash
# Functions shared by the scripts. Sourcing this file makes errors fatal and changes to the
# project's root directory.

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

print_header() {
    printf '\n== %s (at %d s)\n' "$*" "$SECONDS"
}

exit_with_error() {
    printf '%s: %s\n' "$0" "$*" >&2
    exit 1
}

run_as_root() {
    if ((EUID == 0)); then
        "$@"
    elif command -v sudo >/dev/null; then
        sudo "$@"
    else
        exit_with_error "sudo is not installed, so run this as root first: $*"
    fi
}

# Tool versions ------------------------------------------------------------------------------------

# check_version TOOL MIN_VERSION COMMAND...: exits unless COMMAND prints MIN_VERSION or later.
check_version() {
    local requirement="$1 $2 or later is required" output
    command -v "$3" >/dev/null || exit_with_error "$requirement, but $3 was not found"
    output=$("${@:3}") || exit_with_error "$requirement, but '${*:3}' failed"
    [[ $output =~ [0-9]+(\.[0-9]+)* ]] ||
        exit_with_error "$requirement, but '${*:3}' printed no version"
    printf '%s\n' "$2" "${BASH_REMATCH[0]}" | sort --version-sort --check=quiet ||
        exit_with_error "$requirement, but $(command -v "$3") is version ${BASH_REMATCH[0]}"
}

check_cmake() {
    check_version CMake 4.4 cmake --version
}

check_node() {
    check_version Node.js 26 node --version
}

# Checks CMake, and the compiler that it selects by default. CC may include arguments.
check_build_tools() {
    local compiler
    read -ra compiler <<<"${CC:-cc}"
    if [[ $("${compiler[@]}" --version 2>/dev/null) == *clang* ]]; then
        check_version clang 22 "${compiler[@]}" -dumpversion
    else
        check_version GCC 16 "${compiler[@]}" -dumpversion
    fi
    check_cmake
}

# Python -------------------------------------------------------------------------------------------

# Sets $python to the absolute path of an interpreter with the packages of tests/requirements.txt:
# $PYTHON if it is set, and otherwise that of build/venv.
prepare_python() {
    local min_version
    min_version=$(<.python-version)
    python=${PYTHON:-$(command -v "python$min_version" || echo python3)}
    check_version Python "$min_version" "$python" --version
    if [[ -n ${PYTHON:-} ]]; then
        # Resolving the symlink would bypass a virtual environment.
        python=$(realpath --no-symlinks "$(command -v "$python")")
    else
        update_venv "$python" build/venv >&2 ||
            exit_with_error "cannot install tests/requirements.txt into build/venv"
        python=$PWD/build/venv/bin/python
    fi
    # Modules are compiled once, when they are first imported, and outside the source tree.
    export PYTHONPYCACHEPREFIX=$PWD/build/pycache PYTHONDONTWRITEBYTECODE=
}

# update_venv INTERPRETER DIRECTORY: creates the virtual environment, unless its stamp matches the
# interpreter and the requirements. The lock serialises concurrent scripts, and the stamp is written
# last, so an interrupted installation is repeated.
update_venv() (
    mkdir -p "$(dirname "$2")" && exec 9>"$2.lock" && flock 9 || exit
    stamp=$("$1" -VV && cat tests/requirements.txt) || exit
    [[ -x $2/bin/python && -f $2/stamp && $(<"$2/stamp") == "$stamp" ]] && exit

    print_header "Installing tests/requirements.txt into $2"
    "$1" -m venv --clear "$2" &&
        "$2/bin/python" -m pip install --quiet --no-compile --requirement tests/requirements.txt &&
        echo "$stamp" >"$2/stamp"
)

# Debian packages ----------------------------------------------------------------------------------

# list_required_packages GROUP...: prints the packages of these groups of packages.txt.
list_required_packages() {
    awk -v groups=" $* " 'index(groups, " " $1 " ") { for (i = 2; i <= NF; i++) print $i }' \
        scripts/packages.txt | sort -u
}

# Prints the names of the installed packages, and the virtual packages that they provide.
list_installed_packages() {
    dpkg-query --show --showformat '${db:Status-Status} ${Package},${Provides}\n' |
        sed -n 's/^installed //p' | tr , '\n' | awk 'NF { print $1 }' | sort -u
}

# install_packages GROUP...: installs the missing packages of these groups.
install_packages() {
    if ! command -v apt-get >/dev/null; then
        echo "Without apt-get, the equivalents of these packages must be installed already:" >&2
        list_required_packages "$@" | xargs >&2
        return
    fi
    local missing
    mapfile -t missing < <(comm -23 <(list_required_packages "$@") <(list_installed_packages))
    ((${#missing[@]})) || return 0

    print_header "Installing ${missing[*]}"
    local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o Dpkg::Use-Pty=0
        -o Acquire::Retries=3 -o DPkg::Lock::Timeout=300)
    if [[ -z ${is_apt_index_updated:-} ]]; then
        # An unrelated source that is unreachable fails the update, but not the installation.
        run_as_root "${apt[@]}" update || true
        is_apt_index_updated=true
    fi
    run_as_root "${apt[@]}" install --no-install-recommends "${missing[@]}" >/dev/null
}

# Building -----------------------------------------------------------------------------------------

# configure_preset PRESET [CMAKE_OPTION...]
# The presets name no generator, so that an existing build directory keeps its own.
configure_preset() {
    CMAKE_GENERATOR=Ninja cmake --preset "$1" --log-level=WARNING "${@:2}" >/dev/null
}

# build_preset PRESET [CMAKE_OPTION...]: the lock serialises concurrent builds of one preset.
build_preset() (
    mkdir -p build && exec 9>"build/$1.lock" && flock 9 || exit
    scripts/bundle || true # the build works without it, and reports what it lacks
    configure_preset "$@" && cmake --build --preset "$1" --parallel "$(nproc)"
)

# Running the service ------------------------------------------------------------------------------

# wait_for_port PID LOG: waits until rgraphd listens, and prints its port. Fails if it exits.
wait_for_port() {
    until jq --raw-input 'fromjson? | select(.event == "listening").port' "$2" | grep .; do
        kill -0 "$1" 2>/dev/null || return
        sleep 0.1
    done
}

# Creates $temp_directory, which is removed at exit, after the process $service_pid has stopped.
create_temp_directory() {
    temp_directory=$(mktemp -d)
    trap remove_temp_directory EXIT
}

remove_temp_directory() {
    if [[ -n ${service_pid:-} ]]; then
        kill "$service_pid" 2>/dev/null || true
        wait "$service_pid" || true
    fi
    rm -rf --one-file-system "$temp_directory"
}

# send_request CURL_ARGUMENT...: calls a service on this machine, bypassing any proxy.
send_request() {
    curl --silent --show-error --fail-with-body --noproxy '*' "$@"
}
