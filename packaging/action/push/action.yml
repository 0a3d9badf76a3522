name: flakesight push
description: Pushes the runs that earlier jobs have left as artifacts. It runs none of the project's code, and fails if it cannot push.

inputs:
  working-directory:
    description: A folder of the workspace that those jobs have tested.
    default: "."
  artifact:
    description: What the names of the artifacts begin with.
    default: flakesight-runs

runs:
  using: composite
  steps:
    - name: Install flakesight
      shell: bash
      env:
        ACTION_REPOSITORY: ${{ github.action_repository }}
      run: bash "$GITHUB_ACTION_PATH/../install.sh"

    - name: Fetch the runs of the test jobs
      uses: actions/download-artifact@v7
      with:
        pattern: ${{ inputs.artifact }}-*
        merge-multiple: true
        path: ${{ runner.temp }}/${{ inputs.artifact }}

    - name: Push them
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        RUNS: ${{ runner.temp }}/${{ inputs.artifact }}
      run: |
        shopt -s nullglob
        files=("$RUNS"/*.json.gz)
        if [[ ${#files[@]} == 0 ]]; then
          echo "::error title=flakesight::No job has left a run. The test jobs need 'share: artifact', and this job must come after them."
          exit 2
        fi
        # A file that cannot be imported fails the job, but must not keep the others back.
        code=0
        flakesight history import "${files[@]}" || code=$?
        flakesight sync --push
        exit "$code"
