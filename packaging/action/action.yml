name: flakesight
description: Runs your tests, fails the job unless each failure is quarantined, and shares the run with your team.

inputs:
  run:
    description: The command that runs your tests, such as `pytest`. It is one command, not a script.
    required: true
  retries:
    description: How often to run a failed test again.
    default: "0"
  repeat-new:
    description: How many more times to run the tests that are new or changed.
    default: "0"
  variant:
    description: What tells this job from the others of its matrix, such as `linux-3.12`. By default it is the runner's system.
    default: ""
  flags:
    description: Further flags for `flakesight run`, such as `--fail-on-flaky`.
    default: ""
  working-directory:
    description: Where to run the command.
    default: "."
  share:
    description: With `push`, this job pushes its run. With `artifact`, it leaves it for a job that uses `action/push`. With `none`, it keeps it.
    default: push
  artifact:
    description: What the names of those artifacts begin with.
    default: flakesight-runs

runs:
  using: composite
  steps:
    - name: Install flakesight
      shell: bash
      env:
        ACTION_REPOSITORY: ${{ github.action_repository }}
      run: bash "$GITHUB_ACTION_PATH/install.sh"

    # Without the history the tests still run, and the register still excuses what it lists.
    - name: Take the team's history
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      run: flakesight sync --pull || echo "::warning title=flakesight::The team's history could not be fetched. This step's log says why."

    - name: Run the tests
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        INPUT_RUN: ${{ inputs.run }}
        INPUT_RETRIES: ${{ inputs.retries }}
        INPUT_REPEAT_NEW: ${{ inputs.repeat-new }}
        INPUT_VARIANT: ${{ inputs.variant }}
        INPUT_FLAGS: ${{ inputs.flags }}
        INPUT_SHARE: ${{ inputs.share }}
        DEFAULT_BRANCH: ${{ github.event.repository.default_branch }}
      run: bash "$GITHUB_ACTION_PATH/test.sh"

    - name: Push the run
      if: ${{ !cancelled() && inputs.share == 'push' }}
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      run: flakesight sync --push || echo "::warning title=flakesight::This run was not added to the team's history. This step's log says why."

    - name: Export the run
      id: export
      if: ${{ !cancelled() && inputs.share == 'artifact' }}
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      run: |
        # No variable tells the jobs of a matrix apart, and each needs a name of its own.
        name=$(od -An -N8 -tx1 /dev/urandom | tr -d ' \n')
        flakesight history export "$RUNNER_TEMP/$name.json.gz" --run "$GITHUB_RUN_ID-$GITHUB_RUN_ATTEMPT"
        echo "name=$name" >> "$GITHUB_OUTPUT"

    - name: Leave the run as an artifact
      if: ${{ !cancelled() && inputs.share == 'artifact' }}
      uses: actions/upload-artifact@v6
      with:
        name: ${{ inputs.artifact }}-${{ steps.export.outputs.name }}
        path: ${{ runner.temp }}/${{ steps.export.outputs.name }}.json.gz
        retention-days: 7
