name: spvcfg
description: Validate the control flow of SPIR-V modules, and annotate the findings.
inputs:
  paths:
    description: Files and directories, one a line.
    default: .
  args:
    description: More arguments of `spvcfg check`, split like a shell's words.
    default: ""
runs:
  using: composite
  steps:
    - shell: bash
      # Inputs go through the environment, so that no shell ever expands them.
      env:
        SPVCFG_PATHS: ${{ inputs.paths }}
        SPVCFG_ARGS: ${{ inputs.args }}
      run: |
        python=$(command -v python3 || command -v python)
        "$python" "$GITHUB_ACTION_PATH/build_support/action.py"
