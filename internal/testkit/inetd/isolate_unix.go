//go:build unix

package inetd

import (
	"os/exec"
	"syscall"
)

// isolate gives a command a process group of its own, which ends with it. Some servers signal their whole group.
func isolate(command *exec.Cmd) {
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGKILL) }
}
