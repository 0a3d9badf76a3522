#!/usr/bin/env bash
# Runs the tests under flakesight, as the action's inputs say. Its exit code is the gate's.
set -eo pipefail

refuse() {
  echo "::error title=flakesight::$1"
  exit 2
}

# Adds the words of $2 to `arguments`, with quotes and variables read as the shell reads them. $1 names the input.
add_words() {
  local text="${2%$'\n'}"
  if [[ "${text//\\$'\n'/}" == *$'\n'* ]] || ! (eval "words=($text"$'\n'")") 2>/dev/null; then
    refuse "The input '$1' must be one line, without &&, ; or |. Put other commands in steps of their own."
  fi
  eval "arguments+=($text"$'\n'")"
}

# Fetches $1 and this commit until the clone has the commit at which they parted.
deepen() {
  local wanted=("+refs/heads/$1:refs/remotes/origin/$1" "$(git rev-parse HEAD)") depth
  for depth in 2 50 1000 2147483647; do
    if [[ $(git rev-parse --is-shallow-repository) == false ]]; then
      git fetch --quiet --no-tags origin "${wanted[0]}"
      return
    fi
    git fetch --quiet --no-tags --depth "$depth" origin "${wanted[@]}"
    if git merge-base HEAD "refs/remotes/origin/$1" >/dev/null; then
      return
    fi
  done
}

if [[ ! $INPUT_SHARE =~ ^(push|artifact|none)$ ]]; then
  refuse "The input 'share' must be push, artifact or none."
fi
if [[ ! $INPUT_RUN =~ [^[:space:]] ]]; then
  refuse "The input 'run' must name the command that runs your tests."
fi

arguments=(--format github --history --retries "$INPUT_RETRIES")
if [[ -n $INPUT_VARIANT ]]; then
  arguments+=(--variant "$INPUT_VARIANT")
fi
if [[ $INPUT_REPEAT_NEW != 0 ]]; then
  target="${GITHUB_BASE_REF:-$DEFAULT_BRANCH}"
  arguments+=(--repeat-new "$INPUT_REPEAT_NEW")
  if [[ -n $target && $INPUT_FLAGS != *--base* ]]; then
    deepen "$target"
    arguments+=(--base "refs/remotes/origin/$target")
  fi
fi
add_words flags "$INPUT_FLAGS"
arguments+=(--)
# As in `TZ=UTC pytest`.
if [[ $INPUT_RUN =~ ^[[:space:]]*[[:alnum:]_]+= ]]; then
  arguments+=(env)
fi
add_words run "$INPUT_RUN"
exec flakesight run "${arguments[@]}"
