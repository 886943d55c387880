//go:build linux && packaging

package deploy

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

const platform = runtime.GOOS + "/" + runtime.GOARCH

// release builds a version for this platform, once, and returns its folder.
func release(t *testing.T, version string) string {
	dist := filepath.Join(scratch, version)
	if _, err := os.Stat(dist); err != nil {
		output(t, command([]string{"DIST=" + dist}, "./release", version, platform))
	}
	return dist
}

func TestRelease(t *testing.T) {
	need(t, "lintian", "rpm", "shellcheck")
	run(t, "shellcheck", "release", "systemd/chutectl", "package/postinstall", "package/preremove", "package/postremove")
	dist := release(t, "1.0.0")
	in := func(script string) string { return run(t, "bash", "-ec", `cd "$0"; `+script, dist) }

	want(t, "files that match their sums", in("sha256sum --check SHA256SUMS | grep -c OK"), "3")
	in("lintian --allow-root --fail-on error,warning *.deb")
	want(t, "the .rpm", in("rpm --query --package --queryformat '%{NAME} %{VERSION}' *.rpm"), "chute 1.0.0")

	unpacked := t.TempDir()
	in("tar --strip-components=1 -xf *.tar.gz -C " + unpacked)
	wantIn(t, run(t, filepath.Join(unpacked, "chute"), "version"), "chute v1.0.0,", platform)
	wantIn(t, read(t, filepath.Join(unpacked, "NOTICES")), "==== github.com/nats-io/nats.go\n", "Apache License")
	wantIn(t, read(t, filepath.Join(unpacked, "completions/chute.zsh")), "#compdef chute")
}

func TestReleaseRefuses(t *testing.T) {
	full := t.TempDir()
	check(t, os.WriteFile(filepath.Join(full, "mine"), nil, 0o600))
	for version, reason := range map[string]string{"": "usage", "1.2": "usage", "1.2.0 -X": "usage", "1.2.0": "is not empty"} {
		printed, err := command([]string{"DIST=" + full}, "./release", version).CombinedOutput()
		if err == nil || !strings.Contains(string(printed), reason) {
			t.Errorf("%q: got %v, %s", version, err, printed)
		}
	}
}

// The last commit is fetched by git, as a user's would be, and its dependencies from this machine's module cache.
func TestGoInstall(t *testing.T) {
	module := strings.TrimSpace(run(t, "go", "list", "-m"))
	origin, bin := t.TempDir(), t.TempDir()
	run(t, "git", "clone", "--bare", "..", origin)
	run(t, "git", "-C", origin, "tag", "--force", "v1.999.0")
	run(t, "go", "mod", "download")
	install := command([]string{
		"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url.file://" + origin + ".insteadOf", "GIT_CONFIG_VALUE_0=https://" + module, "GIT_ALLOW_PROTOCOL=file",
		"GONOPROXY=" + module, "GOSUMDB=off", "GOPROXY=file://" + strings.TrimSpace(run(t, "go", "env", "GOMODCACHE")) + "/cache/download",
		"GOMODCACHE=" + t.TempDir(), "GOBIN=" + bin,
		"GOFLAGS=-modcacherw -trimpath", "CGO_ENABLED=0", // so that it shares what a release compiled
	}, "go", "install", module+"/cmd/chute@v1.999.0")
	install.Dir = bin
	output(t, install)

	m := boot(t, bin)
	m.sh("install chute /usr/local/bin; useradd --create-home ada")
	const asAda = "cd ~ada; setpriv --reuid=ada --regid=ada --init-groups --reset-env "
	wantIn(t, m.sh(asAda+"chute version"), "chute v1.999.0,")
	m.sh(asAda + "sh -c 'chute init cards && cp cards/samples/* cards/inbox'")
	wantIn(t, m.fails(asAda+"chute -C cards run --once"), "1 file failed, 1 run held")
	wantCards(t, func(args ...string) string { return m.sh(asAda+`chute -C cards "$@"`, args...) })
}
