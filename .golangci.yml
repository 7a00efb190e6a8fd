version: "2"
run:
  timeout: 10m
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - errorlint
    - misspell
    - nilerr
    - nolintlint
    - unconvert
    - usestdlibvars
    - wastedassign
    - depguard
  settings:
    depguard:
      rules:
        pure:
          files: ["**/shared/diskdiff/*.go", "!$test"]
          list-mode: strict
          allow: [$gostd]
        shipped:
          files:
            - "**/provider/**"
            - "**/shared/**"
            - "**/openstack/**"
            - "**/opennebula/**"
            - "**/outscale/**"
            - "!**/internal/testkit/sim/**"
            - "!**/internal/testkit/acctest/**"
            - "!$test"
          deny:
            - pkg: github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim
              desc: the simulators are never linked into the provider
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
