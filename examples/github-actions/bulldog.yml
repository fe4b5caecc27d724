# Runs a task with Bulldog, and opens a pull request with the verdict.
name: Bulldog
on:
  workflow_dispatch:
    inputs:
      task:
        description: What to do
        required: true
      check:
        description: The command that must pass
        required: true
        default: npm test

permissions: {}
defaults:
  run:
    shell: bash

jobs:
  # The agent runs here, where the token can only read and no step is given it.
  work:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: 24
      - name: Install the sandbox
        run: |
          sudo apt-get update -qq
          sudo apt-get install -y -qq bubblewrap
          sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - name: Install Bulldog and the harness
        env:
          PACKAGE: ${{ vars.BULLDOG_PACKAGE }}
        run: |
          npm install --global --install-links "${PACKAGE:?Set the repository variable BULLDOG_PACKAGE.}"
          bulldog setup codex
      - name: Run the task
        env:
          TASK: ${{ inputs.task }}
          CHECK: ${{ inputs.check }}
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
        run: |
          # In this step, no line of the log can be a workflow command.
          exec 2>&1
          resume=$(node -p 'crypto.randomUUID()')
          echo "::stop-commands::$resume"
          trap 'echo "::$resume::"' EXIT
          mkdir "$RUNNER_TEMP/result"
          cd "$RUNNER_TEMP/result"
          key=$(bulldog run --detach --cwd "$GITHUB_WORKSPACE" --agent codex --check "$CHECK" --max-time 80m --task-file - <<<"$TASK")
          bulldog logs "$key" --follow
          bulldog show "$key" --json >summary.json
          bulldog show "$key" --markdown | tee body.md >>"$GITHUB_STEP_SUMMARY"
          # Only work that is done or in review leaves this job, and none that seems to hold a secret.
          jq --exit-status '.branch and (.issueStatusAfter | IN("done", "in_review")) and (.holds | index("secret_in_diff") | not)' summary.json
          git -C "$GITHUB_WORKSPACE" bundle create "$PWD/work.bundle" "HEAD..bulldog/$key"
      - uses: actions/upload-artifact@v4
        with:
          name: result
          path: ${{ runner.temp }}/result
          retention-days: 1

  # This job can write, so it neither checks out nor runs any of the agent's work.
  propose:
    needs: work
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: write
      pull-requests: write
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          name: result
          path: ${{ runner.temp }}/result
      - name: Open the pull request
        env:
          TASK: ${{ inputs.task }}
          GH_TOKEN: ${{ github.token }}
        run: |
          result=$RUNNER_TEMP/result
          branch=bulldog/$(jq --raw-output .key "$result/summary.json")
          draft=$(jq '.issueStatusAfter != "done"' "$result/summary.json")
          git fetch "$result/work.bundle" "refs/heads/$branch"
          git push origin "FETCH_HEAD:refs/heads/$branch"
          title=${TASK%%$'\n'*}
          gh pr create --base "$GITHUB_REF_NAME" --head "$branch" --draft="$draft" --title "${title:0:200}" --body-file "$result/body.md"
