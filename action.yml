name: mcp-discover
description: Lists, checks and compares the MCP tools, prompts and resources of a .NET build, without running it
branding:
  icon: search
  color: purple

inputs:
  input:
    description: A folder, project, solution, assembly, single-file program or .nupkg that has been built
    default: .
  output:
    description: The folder to write to
    default: mcp-metadata
  scenario:
    description: The scenario in mcp-discover.json whose arguments and environment the server is started with
    default: ""
  details:
    description: Add wire names, parameters, hints and source lines to the JSON
    default: "false"
  strict:
    description: Fail if a managed file could not be read
    default: "false"
  fail-on-empty:
    description: Fail if nothing was found
    default: "false"
  check:
    description: Annotate the findings of check, and write them as SARIF
    default: "true"
  fail-on-findings:
    description: Fail if the gate of check fails
    default: "false"
  recommended:
    description: Give every rule of check its recommended level, so that new rules can fail its gate
    default: "false"
  against:
    description: The git revision whose committed contract is compared. In a pull request, its base by default.
    default: ""
  contract:
    description: The committed contract, if it is not named as the scan names it
    default: ""
  fail-on-breaking:
    description: Fail on a breaking change, or if there is nothing to compare
    default: "false"
  fail-on:
    description: The mildest change that fails - breaking, undecided, compatible, wording, or any for a stale contract
    default: ""
  verify:
    description: Start the built server, and fail unless it lists what its contract says
    default: "false"
  reference:
    description: Also write each server's reference page, as Markdown and HTML
    default: "false"
  sync:
    description: What to do with a README and manifests that follow from the contract - write them, or check them and fail if one is stale
    default: ""
  sync-files:
    description: The files for sync, one on each line. By default, those under sync in mcp-discover.json.
    default: ""
  package-version:
    description: The version that sync gives server.json, if it is not the build's
    default: ""
  summary:
    description: Write the Markdown to the job summary
    default: "true"
  upload:
    description: Upload the metadata as an artifact
    default: "true"
  artifact-name:
    description: The artifact's name, which must be unique in a run
    default: mcp-metadata
  binary:
    description: An mcp-discover to use, instead of this version's release
    default: ""

outputs:
  tools:
    description: The number of tools
    value: ${{ steps.scan.outputs.tools }}
  prompts:
    description: The number of prompts
    value: ${{ steps.scan.outputs.prompts }}
  resources:
    description: The number of resources
    value: ${{ steps.scan.outputs.resources }}
  assemblies:
    description: The number of assemblies that have any
    value: ${{ steps.scan.outputs.assemblies }}
  sarif:
    description: The path of the SARIF file, if a server was checked
    value: ${{ steps.gates.outputs.sarif }}
  bump:
    description: The version bump that is due, if contracts were compared - major, minor, patch or none
    value: ${{ steps.gates.outputs.bump }}

# Inputs reach the scripts as environment variables, never as script text.
runs:
  using: composite
  steps:
    - name: Get mcp-discover
      id: binary
      shell: bash
      run: '"$GITHUB_ACTION_PATH/action/get-binary"'
      env:
        GIVEN: ${{ inputs.binary }}
        REPOSITORY: ${{ github.action_repository }}
    - name: Scan
      id: scan
      shell: bash
      run: '"$GITHUB_ACTION_PATH/action/scan"'
      env:
        BINARY: ${{ steps.binary.outputs.path }}
        INPUT: ${{ inputs.input }}
        OUTPUT: ${{ inputs.output }}
        SCENARIO: ${{ inputs.scenario }}
        DETAILS: ${{ inputs.details }}
        STRICT: ${{ inputs.strict }}
        FAIL_ON_EMPTY: ${{ inputs.fail-on-empty }}
        REFERENCE: ${{ inputs.reference }}
        SYNC: ${{ inputs.sync }}
        SYNC_FILES: ${{ inputs.sync-files }}
        PACKAGE_VERSION: ${{ inputs.package-version }}
        SUMMARY: ${{ inputs.summary }}
    - name: Upload the metadata
      if: inputs.upload == 'true'
      uses: actions/upload-artifact@v4
      with:
        name: ${{ inputs.artifact-name }}
        path: ${{ steps.scan.outputs.artifact }}
        if-no-files-found: error
    - name: Check and compare
      id: gates
      shell: bash
      run: '"$GITHUB_ACTION_PATH/action/gates"'
      env:
        BINARY: ${{ steps.binary.outputs.path }}
        INPUT: ${{ inputs.input }}
        OUTPUT: ${{ inputs.output }}
        SCENARIO: ${{ inputs.scenario }}
        SERVERS: ${{ steps.scan.outputs.servers }}
        STALE: ${{ steps.scan.outputs.stale }}
        CHECK: ${{ inputs.check }}
        FAIL_ON_FINDINGS: ${{ inputs.fail-on-findings }}
        RECOMMENDED: ${{ inputs.recommended }}
        AGAINST: ${{ inputs.against }}
        BASE: ${{ github.event.pull_request.base.sha }}
        CONTRACT: ${{ inputs.contract }}
        FAIL_ON_BREAKING: ${{ inputs.fail-on-breaking }}
        FAIL_ON: ${{ inputs.fail-on }}
        VERIFY: ${{ inputs.verify }}
        SUMMARY: ${{ inputs.summary }}
