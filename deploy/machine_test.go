//go:build linux && packaging

package deploy

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// debian returns a small Debian system, which is kept for later runs. Tests only read it.
func debian(t *testing.T) string {
	need(t, "debootstrap")
	if os.Geteuid() != 0 {
		t.Skip("a throwaway system needs root")
	}
	cache, err := os.UserCacheDir()
	check(t, err)
	root := filepath.Join(cache, "chute-bookworm")
	if _, err := os.Stat(root); err != nil {
		check(t, os.RemoveAll(root+".new"))
		run(t, "debootstrap", "--variant=minbase", "--include=systemd-sysv,dbus,ca-certificates,rpm", "bookworm", root+".new")
		check(t, os.Rename(root+".new", root))
	}
	return root
}

// machine is Debian under its own systemd, with no network, no Go and no checkout. What it writes ends with the test.
type machine struct {
	t   *testing.T
	pid string // of its systemd
}

// boot gives the machine a copy of a folder's files in /root.
func boot(t *testing.T, files string) machine {
	need(t, "systemd-nspawn", "nsenter")
	nspawn := command(nil, "systemd-nspawn", "--directory="+debian(t), "--volatile=overlay", "--boot", "--private-network",
		"--register=no", "--keep-unit", "--link-journal=no", "--console=read-only", "--bind-ro="+files+":/media")
	start(t, nspawn)
	m := machine{t: t}
	eventually(t, "systemd", func() bool {
		m.pid = strings.TrimSpace(read(t, fmt.Sprintf("/proc/%d/task/%[1]d/children", nspawn.Process.Pid)))
		name, _ := os.ReadFile("/proc/" + m.pid + "/comm")
		return string(name) == "systemd\n" && m.command("systemctl is-active multi-user.target").Run() == nil
	})
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(m.sh("journalctl --unit=chute --lines=60 --output=cat"))
		}
	})
	m.sh("cp /media/* .")
	return m
}

func (m machine) command(script string, args ...string) *exec.Cmd {
	c := exec.Command("nsenter", append([]string{"--all", "--target", m.pid, "bash", "-euo", "pipefail", "-c", "cd; " + script, "bash"}, args...)...)
	c.Env = []string{"PATH=/usr/sbin:/usr/bin:/sbin:/bin", "HOME=/root"}
	return c
}

// sh runs a script that must succeed, as root.
func (m machine) sh(script string, args ...string) string {
	m.t.Helper()
	return output(m.t, m.command(script, args...))
}

// fails runs a script that must fail, and returns all that it printed.
func (m machine) fails(script string) string {
	m.t.Helper()
	printed, err := m.command(script).CombinedOutput()
	if err == nil {
		m.t.Errorf("%s succeeded:\n%s", script, printed)
	}
	return string(printed)
}

func (m machine) awaitLog(text string) {
	m.t.Helper()
	eventually(m.t, text, func() bool { return strings.Contains(m.sh("journalctl --unit=chute --output=cat"), text) })
}

func (m machine) chutectl(args ...string) string {
	m.t.Helper()
	return m.sh(`chutectl "$@"`, args...)
}

// documented returns the commands that the manual shows after <!-- run: NAME -->.
func documented(t *testing.T, name string) string {
	block := regexp.MustCompile("(?s)<!-- run: " + name + " -->\n```sh\n(.*?)```").FindStringSubmatch(read(t, "../docs/deploying.md"))
	if block == nil {
		t.Fatalf("the manual has no block named %s", name)
	}
	return block[1]
}
