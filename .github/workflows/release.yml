# A tag such as v1.2.3 makes a draft release. A run by hand makes the same files and publishes nothing.
name: release

on:
  push:
    tags: ["v*.*.*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  version:
    runs-on: ubuntu-24.04
    timeout-minutes: 5
    outputs:
      version: ${{ steps.versions.outputs.version }}
      rust: ${{ steps.versions.outputs.rust }}
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - name: Check the versions
        id: versions
        run: |
          package() { python3 -c 'import sys, tomllib; print(tomllib.load(sys.stdin.buffer)["package"][sys.argv[1]])' "$1" < Cargo.toml; }
          version=$(package version)
          rust=$(package rust-version)
          extension=$(jq --raw-output .version editors/vscode/package.json)
          if [[ $extension != "$version" ]]; then
            echo "::error::Cargo.toml has version $version, but editors/vscode/package.json has $extension"
            exit 1
          fi
          if [[ $GITHUB_REF_TYPE == tag && $GITHUB_REF_NAME != "v$version" ]]; then
            echo "::error::The tag is $GITHUB_REF_NAME, but the version is $version, so it must be v$version"
            exit 1
          fi
          printf 'version=%s\nrust=%s\n' "$version" "$rust" >> "$GITHUB_OUTPUT"

  build:
    name: ${{ matrix.platform }}
    needs: version
    strategy:
      fail-fast: false
      matrix:
        # The platforms have VS Code's names. Each is built on its own kind of machine, so that it can be run there.
        include:
          - { platform: linux-x64, runner: ubuntu-24.04 }
          - { platform: linux-arm64, runner: ubuntu-24.04-arm }
          - { platform: darwin-x64, runner: macos-15-intel }
          - { platform: darwin-arm64, runner: macos-15 }
          - { platform: win32-x64, runner: windows-2025 }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    env:
      VERSION: ${{ needs.version.outputs.version }}
      RUSTUP_TOOLCHAIN: ${{ needs.version.outputs.rust }}
      PLATFORM: ${{ matrix.platform }}
      NAME: flakesight-${{ needs.version.outputs.version }}-${{ matrix.platform }}
      PROGRAM: target/release/flakesight${{ matrix.platform == 'win32-x64' && '.exe' || '' }}
      # maturin builds the program, and puts it in a wheel too.
      BUILD: pipx run maturin==1.17.3 build --release --out ../../assets
      # The oldest systems that the programs run on. VS Code asks for the same glibc.
      GLIBC: "2.28"
      MACOSX_DEPLOYMENT_TARGET: "11.0"
    steps:
      - name: Keep line ends, since some files are built into the program
        run: git config --global core.autocrlf false
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-node@v6
        with:
          node-version: 22
          package-manager-cache: false
      - name: Install Rust
        run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --no-self-update

      # A program asks for the glibc that it was linked against, and the runner's own is too new.
      - name: Build for Linux
        if: runner.os == 'Linux'
        run: |
          docker run --rm --user "$(id -u):$(id -g)" --env CARGO_HOME=/tmp/cargo --env HOME=/tmp \
            --volume "$(rustc --print sysroot):/rust:ro" --volume "$PWD:/source" --workdir /source/packaging/wheel \
            "quay.io/pypa/manylinux_${GLIBC/./_}_$(uname -m)" \
            bash -c "PATH=/rust/bin:\$PATH $BUILD --compatibility manylinux_${GLIBC/./_}"
      - name: Build for macOS
        if: runner.os == 'macOS'
        working-directory: packaging/wheel
        run: bash -c "$BUILD"
      - name: Build for Windows
        if: runner.os == 'Windows'
        env:
          # Otherwise it needs the Visual C++ runtime to be installed.
          RUSTFLAGS: -C target-feature=+crt-static
        working-directory: packaging/wheel
        run: bash -c "$BUILD"

      - name: Check the glibc that it needs
        if: runner.os == 'Linux'
        run: |
          needed=$(readelf --version-info "$PROGRAM" | grep -oP 'GLIBC_\K[0-9.]+' | sort --version-sort | tail -n 1)
          if ! printf '%s\n' "$needed" "$GLIBC" | sort --version-sort --check=quiet; then
            echo "::error::The program needs glibc $needed, but must run on $GLIBC"
            exit 1
          fi
      - name: Try the program
        run: |
          program=$PWD/$PROGRAM
          cd "$(mktemp -d)"
          "$program" --version | tee version.txt
          grep -qxF "flakesight $VERSION" version.txt
          "$program" demo --output-dir evidence
          test -s evidence/flakepacket.md
          cd evidence/demo-workspace
          "$program" check | tee ../../check.txt
          grep -q 'test_checkout\.py:[0-9:]* warning\[flaky\]' ../../check.txt

      - name: Make the archive
        run: |
          mkdir "$NAME"
          cp -R "$PROGRAM" LICENSE README.md CONTRIBUTING.md docs "$NAME"
          if [[ $RUNNER_OS == Windows ]]; then
            7z a "assets/$NAME.zip" "$NAME"
          else
            # Without this, macOS adds a ._ file for each file's attributes.
            COPYFILE_DISABLE=1 tar -czf "assets/$NAME.tar.gz" "$NAME"
          fi
      - name: Make the npm packages
        run: |
          node packaging/npm/pack.mjs assets "$PLATFORM" "$PROGRAM"
          if [[ $PLATFORM == linux-x64 ]]; then
            node packaging/npm/pack.mjs assets
          fi
      - name: Make the VS Code extension
        working-directory: editors/vscode
        run: |
          npm ci --no-audit --no-fund
          npm run package -- --server "../../$PROGRAM" --target "$PLATFORM" --out "../../assets/$NAME.vsix"
      - uses: actions/upload-artifact@v6
        with:
          name: ${{ matrix.platform }}
          path: assets
          if-no-files-found: error

  install:
    needs: version
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    env:
      RUSTUP_TOOLCHAIN: ${{ needs.version.outputs.rust }}
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
          fetch-depth: 0
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --no-self-update
      - run: .ci/install

  # The only job that may write. It runs none of the repository's code or its dependencies'.
  draft:
    if: github.event_name == 'push'
    needs: [build, install]
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v7
        with:
          path: assets
          merge-multiple: true
      - name: Write the sums
        working-directory: assets
        run: sha256sum flakesight-* > SHA256SUMS
      - name: Make the draft
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: gh release create "$GITHUB_REF_NAME" assets/* --draft --verify-tag --title "flakesight ${GITHUB_REF_NAME#v}" --generate-notes
