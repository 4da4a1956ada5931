# shellcheck shell=bash
# Finds the third-party programs that the tests and the tour drive, and installs missing ones into
# the ignored folder .tools. Source it with $root set to the checkout.

tools="${PILLION_TOOLS:-${root:?}/.tools}"
mkdir -p "$tools/bin"
PATH="$PATH:$tools/bin"

# Installs the conda-forge package SPEC, and any that follow FILE, under .tools/NAME, unless FILE is there already.
conda_prefix() {
  local prefix="$tools/$1" spec=$2 file=$3 installer
  shift 3
  [ -e "$prefix/$file" ] && return
  if ! installer=$(command -v micromamba || command -v mamba || command -v conda); then
    echo "$spec is missing. Install micromamba, so that it can be fetched." >&2
    return 1
  fi
  echo "Installing $spec into $tools" >&2
  rm -rf "$prefix"
  "$installer" create --quiet --yes --prefix "$prefix" --override-channels -c conda-forge "$spec" "$@" >&2
}

# Succeeds if PROGRAM is on PATH, or once the conda-forge package SPEC has put it there.
need_conda() {
  local program=$1 prefix="$tools/$1"
  command -v "$program" >/dev/null && return
  conda_prefix "$program" "$2" "bin/$program" || return
  # Helix finds its runtime through a variable that conda would set on activation.
  local runtime
  runtime=$(find "$prefix" -maxdepth 4 -type d -path '*helix/runtime' | head -n 1)
  {
    echo '#!/bin/sh'
    [ -z "$runtime" ] || printf 'export HELIX_RUNTIME=%q\n' "$runtime"
    printf 'exec %q "$@"\n' "$prefix/bin/$program"
  } >"$tools/bin/$program"
  chmod +x "$tools/bin/$program"
}

# Installs the npm package NAME at VERSION under .tools/npm/NAME, unless it is there.
need_npm() {
  local name=$1 version=$2
  local prefix="$tools/npm/$name"
  grep -qs "\"version\": \"$version\"" "$prefix/node_modules/$name/package.json" && return
  if ! command -v npm >/dev/null; then
    echo "$name needs Node.js and npm, which are not on PATH." >&2
    return 1
  fi
  echo "Installing $name@$version into $tools" >&2
  mkdir -p "$prefix"
  npm install --silent --ignore-scripts --prefix "$prefix" "$name@$version" >&2
}

# Exports PILLION_PYTHON, the programs' folder of an environment with the vendors' SDKs and ruff.
need_python_tools() {
  local wanted="$root/tests/sdk_types/requirements.txt" prefix="$tools/python"
  export PILLION_PYTHON="$prefix/bin"
  cmp --quiet "$wanted" "$prefix/requirements.txt" && return
  echo "Installing the vendors' SDKs, pytest and ruff into $tools" >&2
  python3 -m venv --clear "$prefix" >&2 && "$prefix/bin/pip" install --quiet --requirement "$wanted" >&2 &&
    cp "$wanted" "$prefix"
}

need_neovim() { need_conda nvim 'nvim>=0.11'; }
need_neovim_versions() { conda_prefix nvim-0.11 nvim=0.11 bin/nvim && conda_prefix nvim-0.12 nvim=0.12 bin/nvim; }
need_helix() { need_conda hx 'helix>=25.07'; }
need_ripgrep() { need_conda rg ripgrep; }
need_powershell() { need_conda pwsh powershell=7; }
need_tmux() { need_conda tmux tmux; }
need_interpreters() { command -v python3 && command -v npm && command -v pkill; } >/dev/null
need_build_tools() { need_system "make gcc" make cc; }

# Succeeds if each PROGRAM is on PATH, and otherwise names the Debian PACKAGES that have them.
need_system() {
  local packages=$1 program
  shift
  for program; do
    command -v "$program" >/dev/null && continue
    echo "$program is not on PATH. On Debian: apt-get install $packages" >&2
    return 1
  done
}

need_bindfs() { need_system bindfs bindfs; }

need_exfat() { PATH="$PATH:/usr/sbin:/sbin" need_system "exfat-fuse exfatprogs mount" mount.exfat-fuse mkfs.exfat losetup; }

need_wine() { need_system "wine wine64 gcc-mingw-w64-x86-64-win32" wine x86_64-w64-mingw32-gcc; }

# Exports PILLION_ZED, the editor's own binary.
need_zed() {
  export PILLION_ZED="$tools/zed/lib/zed/zed-editor"
  need_system "xvfb xdotool openbox imagemagick tesseract-ocr libegl1 libegl-mesa0 libgl1-mesa-dri" \
    Xvfb xdotool openbox import tesseract && conda_prefix zed zed=0.226 lib/zed/zed-editor
}

# Exports PILLION_CODE_SERVER, the folder that it is installed in.
need_code_server() {
  export PILLION_CODE_SERVER="$tools/code-server"
  need_system chromium chromium && conda_prefix code-server code-server=4.114 bin/code-server
}

# Installs the dependencies of the npm project in FOLDER, as its lock file has them.
need_packages() {
  local folder="$root/$1"
  need_system npm npm || return
  cmp --quiet "$folder/package-lock.json" "$folder/node_modules/.installed" && return
  (cd "$folder" && npm ci --silent --ignore-scripts >&2 && cp package-lock.json node_modules/.installed)
}

need_extension_packages() { need_packages vscode-extension; }
need_acp_sdk_packages() { need_packages tests/acp_sdk; }

# Exports PILLION_CROSS_RUST, the programs' folder of a toolchain with the standard libraries of macOS and Windows, and
# their source.
need_cross_rust() {
  local version=1.96
  export PILLION_CROSS_RUST="$tools/rust-$version/bin"
  conda_prefix "rust-$version" "rust=$version" lib/rustlib/src "rust-src=$version" \
    "rust-std-aarch64-apple-darwin=$version" "rust-std-x86_64-pc-windows-msvc=$version"
}

need_cargo_fuzz() {
  command -v cargo-fuzz >/dev/null || cargo install --quiet --locked --debug --root "$tools" cargo-fuzz@0.13.2
}

# Succeeds if PROGRAM is on PATH, or once the npm package NAME at VERSION has put it there.
need_npm_program() {
  local program=$1 name=$2 version=$3
  command -v "$program" >/dev/null && return
  need_npm "$name" "$version" && ln -sf "$tools/npm/$name/node_modules/.bin/$program" "$tools/bin/$program"
}

need_acpx() { need_npm_program acpx acpx 0.19.1; }

# The language servers that the tool `symbols` is tested with.
need_language_servers() {
  need_npm_program tsserver typescript 5.9.3 &&
    need_npm_program typescript-language-server typescript-language-server 5.1.3 &&
    need_npm_program pyright-langserver pyright 1.1.414 &&
    need_conda go go-nocgo=1.25 && need_conda gopls gopls=0.20
}

# Exports PILLION_ACP_SCHEMA, the path of the protocol's official JSON schema.
need_acp_schema() {
  local sdk=@agentclientprotocol/sdk
  need_npm "$sdk" 2.14.0 || return
  export PILLION_ACP_SCHEMA="$tools/npm/$sdk/node_modules/$sdk/schema/v1/schema.json"
}

# Exports PILLION_TEST_GGUF, a small real model. conda-forge's llama.cpp cannot read the published
# safetensors, so Ollama converts them once.
need_real_model() {
  export PILLION_TEST_GGUF="${PILLION_TEST_GGUF:-$tools/smollm2-135m-instruct.gguf}"
  need_conda llama-server 'llama.cpp=*=cpu*' && need_conda ollama 'ollama=*=cpu*' || return
  [ -f "$PILLION_TEST_GGUF" ] || "$root/tests/real_model/convert" "$PILLION_TEST_GGUF"
}
