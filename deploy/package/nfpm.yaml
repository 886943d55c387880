# deploy/release runs nfpm in a folder that has one platform's files, and a link to deploy/.
name: chute
version: ${VERSION}
release: 1
arch: ${ARCH}
section: net
maintainer: ${MAINTAINER}
homepage: https://github.com/chute/chute
description: |-
  Delivers partners' files to queues, tables and folders
  chute watches local folders and SFTP, FTP and SMB servers. It maps each file's
  records by that partner's rules, and delivers them whole, once and in order to
  NATS queues, database tables or other files.
depends: [systemd]
recommends: [ca-certificates]
changelog: changelog.yaml
umask: 0o022
rpm: {buildhost: localhost}
contents:
  - {src: chute, dst: /usr/bin/chute}
  - {src: deploy/systemd/chutectl, dst: /usr/sbin/chutectl}
  - {src: deploy/systemd/chute.service, dst: /lib/systemd/system/chute.service, packager: deb}
  - {src: deploy/systemd/chute.service, dst: /usr/lib/systemd/system/chute.service, packager: rpm}
  - {src: deploy/systemd/sysusers.conf, dst: /usr/lib/sysusers.d/chute.conf}
  - {dst: /usr/share/chute, type: dir}
  - {src: deploy/package/chute.yaml, dst: /usr/share/chute/chute.yaml}
  - {src: deploy/package/environment, dst: /usr/share/chute/environment}
  - {src: completions/chute.bash, dst: /usr/share/bash-completion/completions/chute}
  - {src: completions/chute.fish, dst: /usr/share/fish/vendor_completions.d/chute.fish}
  - {src: completions/chute.zsh, dst: /usr/share/zsh/vendor-completions/_chute, packager: deb}
  - {src: completions/chute.zsh, dst: /usr/share/zsh/site-functions/_chute, packager: rpm}
  - {src: docs, dst: /usr/share/doc/chute, type: tree}
  - {src: CHANGELOG.md, dst: /usr/share/doc/chute/upgrading.md}
  - {src: NOTICES, dst: /usr/share/doc/chute/copyright}
  - {src: deploy/package/lintian-overrides, dst: /usr/share/lintian/overrides/chute, packager: deb}
scripts:
  postinstall: deploy/package/postinstall
  preremove: deploy/package/preremove
  postremove: deploy/package/postremove
