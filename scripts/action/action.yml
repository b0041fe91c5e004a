name: kubectl flink
description: Check, release or await Apache Flink jobs on Kubernetes, and fail unless the result is proven.
inputs:
  command:
    description: The command, such as check, deploy or wait.
    required: true
  manifests:
    description: Files or folders for -f, one on each line.
  arguments:
    description: Further arguments, one on each line. Each line is trimmed, and reaches the plugin with no shell in between.
outputs:
  outcome:
    description: The outcome that decided the exit code.
    value: ${{ steps.run.outputs.outcome }}
  revision:
    description: The job's revision, if there was exactly one job.
    value: ${{ steps.run.outputs.revision }}
  savepoint:
    description: The savepoint that the command took, if there was exactly one job.
    value: ${{ steps.run.outputs.savepoint }}
runs:
  using: composite
  steps:
    - name: Build the plugin
      shell: bash
      run: make --no-print-directory -C "$GITHUB_ACTION_PATH/../.." build
    - id: run
      name: Run it
      shell: bash
      run: exec "$GITHUB_ACTION_PATH/run.sh" "$GITHUB_ACTION_PATH/../../bin/kubectl-flink"
      env:
        COMMAND: ${{ inputs.command }}
        MANIFESTS: ${{ inputs.manifests }}
        ARGUMENTS: ${{ inputs.arguments }}
