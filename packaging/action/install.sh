#!/usr/bin/env bash
# Puts flakesight on the job's PATH, unless it is there already. It takes the release that has this
# action's version. If there is none for this machine, it builds the source that came with the action.
set -euo pipefail
if command -v flakesight >/dev/null; then
  exit 0
fi

source="$(cd "$(dirname "$0")/../.." && pwd)"
version="$(sed -n 's/^version = "\(.*\)".*/\1/p' "$source/Cargo.toml" | head -n 1)"
case "$RUNNER_OS" in
  Windows) system=win32 ending=zip ;;
  macOS) system=darwin ending=tar.gz ;;
  *) system=linux ending=tar.gz ;;
esac
name="flakesight-$version-$system-$(echo "$RUNNER_ARCH" | tr '[:upper:]' '[:lower:]')"
release="$GITHUB_SERVER_URL/$ACTION_REPOSITORY/releases/download/v$version"

cd "$(mktemp -d "$RUNNER_TEMP/flakesight-XXXXXX")"
download() { curl --fail --silent --show-error --location --retry 3 --max-time 120 --output "$1" "$release/$1"; }
sha256() { if command -v sha256sum >/dev/null; then sha256sum "$1"; else shasum -a 256 "$1"; fi; }
# GitHub reads its PATH file as Windows spells paths.
here() { pwd -W 2>/dev/null || pwd; }

if [[ -n "$ACTION_REPOSITORY" ]] && download "$name.$ending" && download SHA256SUMS; then
  if ! grep --quiet --fixed-strings "$(sha256 "$name.$ending" | cut -c 1-64)  $name.$ending" SHA256SUMS; then
    echo "::error title=flakesight::$name.$ending does not have the checksum that its release lists."
    exit 2
  fi
  if [[ $ending == zip ]]; then unzip -q "$name.zip"; else tar -xzf "$name.tar.gz"; fi
  echo "$(here)/$name" >>"$GITHUB_PATH"
else
  echo "::notice title=flakesight::There is no release $name, so flakesight is built from source. That takes several minutes."
  cargo install --locked --path "$source" --root .
  echo "$(here)/bin" >>"$GITHUB_PATH"
fi
