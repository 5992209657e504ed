# Benchmarks a pull request against its base on one runner, and puts the table
# in the run's summary. docs/compare.md explains the verdict.
name: compare

on:
  workflow_call:
    inputs:
      runner:
        description: Label of the runner
        type: string
        required: true
      device:
        description: Device to measure, as tidemark devices names it
        type: string
        required: true

permissions:
  contents: read

jobs:
  compare:
    runs-on: ${{ inputs.runner }}
    timeout-minutes: 90
    env:
      TIDEMARK_DEVICE: ${{ inputs.device }}
    steps:
      # HEAD is the pull request merged into its base, which is the first parent.
      - uses: actions/checkout@v5
        with:
          fetch-depth: 2
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      - name: Build tidemark
        run: go build -o "$RUNNER_TEMP/tidemark" ./cmd/tidemark
      - name: Compare with the base
        run: |
          "$RUNNER_TEMP/tidemark" compare --base 'HEAD^1' --fail-over 10% --benchtime 30ms --format markdown \
            --save-old "$RUNNER_TEMP/old.txt" --save-new "$RUNNER_TEMP/new.txt" \
            ./bench >> "$GITHUB_STEP_SUMMARY"
      - name: Draw the plots
        if: ${{ !cancelled() }}
        working-directory: ${{ runner.temp }}
        run: if [ -f new.txt ]; then ./tidemark compare old.txt new.txt --format html --out report.html; fi
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: benchmarks-${{ inputs.runner }}
          path: |
            ${{ runner.temp }}/old.txt
            ${{ runner.temp }}/new.txt
            ${{ runner.temp }}/report.html
