version: 2
project_name: bpfprof

before:
  hooks:
    - go run ./packaging/manuals -dir packaging/generated

builds:
  - main: ./cmd/bpfprof
    env: [CGO_ENABLED=0]
    # The macOS binaries have only the commands that read recordings.
    goos: [linux, darwin]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags: ["-s -w -X github.com/bpfprof/bpfprof/internal/cli.releaseVersion={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - formats: [tar.gz]
    wrap_in_directory: true
    files:
      - LICENSE
      - README.md
      - docs
      - {src: packaging/generated/man/*, dst: man}
      - {src: packaging/generated/completions/*, dst: completions}
      - {src: packaging/bpfprof-agent.service, strip_parent: true}

nfpms:
  - formats: [deb, rpm]
    file_name_template: "{{ .ConventionalFileName }}"
    description: |-
      Profiler that sees inside BPF programs
      Samples BPF programs, the kernel and user code, and shows the program, source
      line and instruction that burn CPU. It takes perf's flags and files.
    homepage: https://github.com/bpfprof/bpfprof
    maintainer: The bpfprof authors
    license: MIT
    section: devel
    mtime: "{{ .CommitDate }}"
    contents:
      - {src: packaging/generated/man/*, dst: /usr/share/man/man1/}
      - {src: packaging/generated/completions/bpfprof.bash, dst: /usr/share/bash-completion/completions/bpfprof}
      - {src: packaging/generated/completions/bpfprof.fish, dst: /usr/share/fish/vendor_completions.d/bpfprof.fish}
      - {src: packaging/generated/completions/_bpfprof, dst: /usr/share/zsh/vendor-completions/_bpfprof, packager: deb}
      - {src: packaging/generated/completions/_bpfprof, dst: /usr/share/zsh/site-functions/_bpfprof, packager: rpm}
      # Installed but not enabled: the agent needs to be told where to send.
      - {src: packaging/bpfprof-agent.service, dst: /usr/lib/systemd/system/bpfprof-agent.service}
      - {src: LICENSE, dst: /usr/share/doc/bpfprof/copyright, packager: deb}
      - {src: LICENSE, dst: /usr/share/licenses/bpfprof/LICENSE, packager: rpm, type: license}
      - {src: README.md, dst: /usr/share/doc/bpfprof/README.md}
      - {src: docs, dst: /usr/share/doc/bpfprof/docs, type: tree}

checksum:
  name_template: checksums.txt

snapshot:
  version_template: "{{ .Version }}-snapshot.{{ .ShortCommit }}"
