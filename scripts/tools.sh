# shellcheck shell=bash
# Finds the third-party programs that the tests and the tour drive, and installs missing ones into
# the ignored folder .tools. Source it with $root set to the checkout.

tools="${PILLION_TOOLS:-${root:?}/.tools}"
mkdir -p "$tools/bin"
PATH="$PATH:$tools/bin"

# Succeeds if PROGRAM is on PATH, or once the conda-forge package SPEC has put it there.
need_conda() {
  local program=$1 spec=$2 installer
  command -v "$program" >/dev/null && return
  if ! installer=$(command -v micromamba || command -v mamba || command -v conda); then
    echo "$program is not on PATH. Install it, or install micromamba so that it can be fetched." >&2
    return 1
  fi
  echo "Installing $spec into $tools" >&2
  local prefix="$tools/$program"
  rm -rf "$prefix"
  "$installer" create --quiet --yes --prefix "$prefix" --override-channels -c conda-forge "$spec" >&2 || return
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
  echo "Installing the vendors' SDKs into $tools" >&2
  python3 -m venv --clear "$prefix" >&2 && "$prefix/bin/pip" install --quiet --requirement "$wanted" >&2 &&
    cp "$wanted" "$prefix"
}

need_neovim() { need_conda nvim 'nvim>=0.11'; }
need_helix() { need_conda hx 'helix>=25.07'; }
need_tmux() { need_conda tmux tmux; }
need_bubblewrap() { need_conda bwrap bubblewrap; }
need_interpreters() { command -v python3 && command -v npm && command -v pkill; } >/dev/null

need_acpx() {
  command -v acpx >/dev/null && return
  need_npm acpx 0.19.1 && ln -sf "$tools/npm/acpx/node_modules/.bin/acpx" "$tools/bin/acpx"
}

# Exports PILLION_ACP_SCHEMA, the path of the protocol's official JSON schema.
need_acp_schema() {
  local sdk=@agentclientprotocol/sdk
  need_npm "$sdk" 2.12.1 || return
  export PILLION_ACP_SCHEMA="$tools/npm/$sdk/node_modules/$sdk/schema/v1/schema.json"
}

# Exports PILLION_TEST_GGUF, a small real model. conda-forge's llama.cpp cannot read the published
# safetensors, so Ollama converts them once.
need_real_model() {
  export PILLION_TEST_GGUF="${PILLION_TEST_GGUF:-$tools/smollm2-135m-instruct.gguf}"
  need_conda llama-server 'llama.cpp=*=cpu*' && need_conda ollama 'ollama=*=cpu*' || return
  [ -f "$PILLION_TEST_GGUF" ] || "$root/tests/real_model/convert" "$PILLION_TEST_GGUF"
}
