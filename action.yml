name: Twinproof
description: Runs your app before and after a pull request against twins of its providers, and fails if an integration broke.
branding:
  icon: check-circle
  color: green

inputs:
  path:
    description: The app's folder.
    default: .
  base:
    description: The git ref to compare with. By default, the pull request's base or the commit before the push.
    default: ""
  server:
    description: A Twinproof server to publish the receipt to.
    default: ""
  api-key:
    description: A key for that server. Without one, the receipt is attached to the run.
    default: ""
  comment:
    description: Whether to keep a comment on the pull request.
    default: "true"
  github-token:
    description: The token that writes the comment.
    default: ${{ github.token }}
  timeout:
    description: Seconds that the check may take.
    default: "900"

outputs:
  verdict:
    description: no_regression, regressed or unproven.
    value: ${{ steps.check.outputs.verdict }}
  receipt-url:
    description: The published receipt, or empty.
    value: ${{ steps.check.outputs.receipt-url }}
  folder:
    description: The folder that holds receipt.html, results.sarif and junit.xml.
    value: ${{ steps.check.outputs.folder }}

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v7
      with:
        python-version: "3.12"
        update-environment: false
    - id: keys
      name: Name the caches
      shell: bash
      env:
        APP_PATH: ${{ inputs.path }}
        PYTHON_VERSION: ${{ steps.python.outputs.python-version }}
      run: |
        own=$(git hash-object "$GITHUB_ACTION_PATH/pyproject.toml")
        # The index holds each file's hash, so nothing is read twice.
        app=$(git -C "$APP_PATH" ls-files --stage --full-name -- ':/*requirements*.txt' ':/*pyproject.toml' ':/*Pipfile' \
          ':/*package.json' ':/*.lock' ':/*-lock.*' | git hash-object --stdin)
        {
          echo "prefix=twinproof-$RUNNER_OS-$RUNNER_ARCH-$PYTHON_VERSION-$own-$(echo "$APP_PATH" | git hash-object --stdin)"
          echo "app=$app"
        } >> "$GITHUB_OUTPUT"
    - name: Cache dependencies
      uses: actions/cache@v6
      with:
        path: |
          ${{ runner.temp }}/twinproof-downloads
          ${{ runner.temp }}/twinproof-cache
        key: ${{ steps.keys.outputs.prefix }}-${{ steps.keys.outputs.app }}
        restore-keys: ${{ steps.keys.outputs.prefix }}-
    - name: Install Twinproof
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        "$PYTHON" -m venv "$RUNNER_TEMP/twinproof"
        "$RUNNER_TEMP/twinproof/bin/pip" install --quiet --cache-dir "$RUNNER_TEMP/twinproof-downloads" "$GITHUB_ACTION_PATH"
    - name: Install bubblewrap
      if: runner.environment == 'github-hosted' && runner.os == 'Linux'
      shell: bash
      run: |
        sudo apt-get update -qq
        sudo apt-get install -y -qq bubblewrap
        # Ubuntu 24.04 denies the user namespaces that bubblewrap needs. This machine ends with the job.
        sudo sysctl --ignore --quiet kernel.apparmor_restrict_unprivileged_userns=0
    - id: check
      name: Check the change
      shell: bash
      env:
        APP_PATH: ${{ inputs.path }}
        BASE: ${{ inputs.base }}
        COMMENT: ${{ inputs.comment }}
        TIMEOUT: ${{ inputs.timeout }}
        GITHUB_TOKEN: ${{ inputs.github-token }}
        TWINPROOF_BASE_URL: ${{ inputs.server }}
        TWINPROOF_API_KEY: ${{ inputs.api-key }}
      run: |
        export TWINPROOF_CACHE="${TWINPROOF_CACHE:-$RUNNER_TEMP/twinproof-cache}"
        "$RUNNER_TEMP/twinproof/bin/twinproof" github-action --path="$APP_PATH" --base="$BASE" --comment="$COMMENT" \
          --timeout="$TIMEOUT" --out="$(mktemp -d "$RUNNER_TEMP/twinproof-results.XXXXXX")"
    - name: Attach the receipt
      if: ${{ !cancelled() && steps.check.outputs.folder != '' && steps.check.outputs.receipt-url == '' }}
      uses: actions/upload-artifact@v7
      with:
        name: twinproof-receipt-${{ steps.check.outputs.name }}
        path: ${{ steps.check.outputs.folder }}
        overwrite: true
