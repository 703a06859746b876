name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    strategy:
      matrix:
        include:
          - { platform: win-x64, os: windows-latest, target: x86_64-pc-windows-msvc }
          - { platform: win-arm64, os: windows-latest, target: aarch64-pc-windows-msvc }
          - { platform: linux-x64, os: ubuntu-latest, target: x86_64-unknown-linux-gnu }
          - { platform: linux-arm64, os: ubuntu-latest, target: aarch64-unknown-linux-gnu }
          - { platform: linux-musl-x64, os: ubuntu-latest, target: x86_64-unknown-linux-musl }
          - { platform: osx-x64, os: macos-latest, target: x86_64-apple-darwin }
          - { platform: osx-arm64, os: macos-latest, target: aarch64-apple-darwin }
    runs-on: ${{ matrix.os }}
    env:
      PLATFORM: ${{ matrix.platform }}
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v4
      - name: Check that the tag is the crate's version
        run: grep -qx "version = \"${GITHUB_REF_NAME#v}\"" Cargo.toml
      - run: rustup target add "$TARGET"
      - if: runner.os == 'Linux'
        run: |
          python3 -m venv "$RUNNER_TEMP/zig"
          "$RUNNER_TEMP/zig/bin/pip" install cargo-zigbuild ziglang
          echo "$RUNNER_TEMP/zig/bin" >>"$GITHUB_PATH"
      - run: scripts/build-release "$PLATFORM"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.platform }}
          path: target/dist/${{ matrix.platform }}

  publish:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    env:
      NUGET_API_KEY: ${{ secrets.NUGET_API_KEY }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-dotnet@v4
        with:
          dotnet-version: 10.0.x
      - uses: actions/download-artifact@v4
        with:
          path: target/dist
      - run: scripts/pack
      - run: gh release create "$GITHUB_REF_NAME" target/packages/* --generate-notes
        env:
          GH_TOKEN: ${{ github.token }}
      - name: Push to NuGet, each platform's package before the one that names it
        if: env.NUGET_API_KEY != ''
        working-directory: target/packages
        run: |
          for package in mcp-discover.[a-z]*.nupkg mcp-discover.[0-9]*.nupkg McpDiscover.Build.*.nupkg; do
            dotnet nuget push "$package" --source nuget.org --api-key "$NUGET_API_KEY"
          done
