name: benchmarks

on: pull_request

permissions:
  contents: read

concurrency:
  group: benchmarks-${{ github.ref }}
  cancel-in-progress: true

jobs:
  cpu:
    uses: ./.github/workflows/compare.yml
    with:
      runner: ubuntu-latest
      device: cpu

  # Set the repository variable GPU_RUNNER to a runner's label to turn this on.
  # A benchmark runs the pull request's code, so those from forks are left out.
  gpu:
    if: vars.GPU_RUNNER != '' && github.event.pull_request.head.repo.full_name == github.repository
    uses: ./.github/workflows/compare.yml
    with:
      runner: ${{ vars.GPU_RUNNER }}
      device: ${{ vars.GPU_DEVICE || 'cuda:0' }}
