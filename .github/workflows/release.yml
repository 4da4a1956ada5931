# Tests and packages Pillion on each system. For a tag, it then drafts a release, which a person publishes.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

env:
  CARGO_INCREMENTAL: 0
  RUSTUP_TOOLCHAIN: "1.95"

jobs:
  version:
    runs-on: ubuntu-24.04
    timeout-minutes: 5
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - name: The server, the extension and the tag have one version
        run: |
          version=$(jq --raw-output .version vscode-extension/package.json)
          set -x
          grep --fixed-strings --line-regexp "version = \"$version\"" Cargo.toml
          [ "$GITHUB_REF_TYPE" != tag ] || [ "$GITHUB_REF_NAME" = "v$version" ]

  all-checks:
    needs: version
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    # `.ci/run` installs Debian's packages as root, and its tests make namespaces and mounts.
    container:
      image: rust:1.95-bookworm
      options: --privileged --init
      volumes: ["/usr/share/miniconda:/usr/share/miniconda"]
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-node@v6
        with:
          node-version: 20
          package-manager-cache: false
      - name: Allow user namespaces, and find conda
        run: |
          echo 0 >/proc/sys/kernel/apparmor_restrict_unprivileged_userns
          echo /usr/share/miniconda/condabin >>"$GITHUB_PATH"
          git config --global --add safe.directory "$GITHUB_WORKSPACE"
          rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile default --no-self-update
      - run: .ci/run

  package:
    needs: version
    name: ${{ matrix.target }}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 120
    strategy:
      fail-fast: false
      matrix:
        # Each runner has its target's own processor, so the tests and the binary run there.
        include:
          - { target: x86_64-unknown-linux-gnu, runner: ubuntu-24.04, glibc: ".2.28" }
          - { target: aarch64-unknown-linux-gnu, runner: ubuntu-24.04-arm, glibc: ".2.28" }
          - { target: x86_64-apple-darwin, runner: macos-15-intel }
          - { target: aarch64-apple-darwin, runner: macos-15 }
          - { target: x86_64-pc-windows-msvc, runner: windows-2025, suffix: .exe }
          - { target: aarch64-pc-windows-msvc, runner: windows-11-arm, suffix: .exe }
    env:
      PILLION_TARGET: ${{ matrix.target }}
      # The runners have no NASM, which aws-lc needs on x86-64 Windows. On Arm it finds their clang-cl by itself.
      AWS_LC_SYS_PREBUILT_NASM: 1
      # Without this, the binary would need the Visual C++ Redistributable.
      CARGO_TARGET_X86_64_PC_WINDOWS_MSVC_RUSTFLAGS: -C target-feature=+crt-static
      CARGO_TARGET_AARCH64_PC_WINDOWS_MSVC_RUSTFLAGS: -C target-feature=+crt-static
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-node@v6
        with:
          node-version: 20
          package-manager-cache: false
      - name: Install Rust
        run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --target "$PILLION_TARGET" --no-self-update
      - name: Allow the user namespaces that the sandbox needs
        if: runner.os == 'Linux'
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - name: Test the main job
        run: cargo test --locked --target "$PILLION_TARGET" --test systems
      - name: Test the sandbox of macOS
        if: runner.os == 'macOS'
        run: cargo test --locked --target "$PILLION_TARGET" --test proof -- --ignored
      - name: Test the crates that do no I/O
        run: >
          cargo test --locked --target "$PILLION_TARGET"
          -p pillion-text -p pillion-outline -p pillion-notebook -p pillion-secrets
      # Its own archive is not used. Ours holds files that the binary itself writes, so scripts/package makes that.
      - name: Build
        uses: taiki-e/upload-rust-binary-action@f0d45ae91ee7b8ee928de7a9d04d893a08bcbec6 # v1.30.2
        with:
          bin: pillion
          locked: true
          # Zig links against the oldest glibc that VS Code runs on, and not the runner's.
          target: ${{ matrix.target }}${{ matrix.glibc }}
          build-tool: ${{ matrix.glibc && 'cargo-zigbuild' || 'cargo' }}
          dry-run: true
          dry-run-intended: true
      - name: Package
        run: scripts/package
        env:
          PILLION_BINARY: target/${{ matrix.target }}/release/pillion${{ matrix.suffix }}
      - uses: actions/upload-artifact@v7
        with:
          name: ${{ matrix.target }}
          path: dist/pillion-*
          if-no-files-found: error

  draft:
    if: github.ref_type == 'tag'
    needs: [all-checks, package]
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v8
        with:
          path: dist
          merge-multiple: true
      - run: scripts/index-release "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/releases/download/$GITHUB_REF_NAME"
      - name: Draft the release
        run: >
          gh release create "$GITHUB_REF_NAME" --draft --verify-tag --title "Pillion $GITHUB_REF_NAME"
          --notes "See [the changelog]($GITHUB_SERVER_URL/$GITHUB_REPOSITORY/blob/$GITHUB_REF_NAME/CHANGELOG.md)."
          dist/pillion-* dist/SHA256SUMS dist/LICENSE-* dist/registry/pillion/*
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
