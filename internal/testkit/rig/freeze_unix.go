//go:build unix

package rig

import "syscall"

// Freeze stops the program where it is, with its connections open.
func (p *Process) Freeze() error { return p.command.Process.Signal(syscall.SIGSTOP) }

// Thaw lets it go on.
func (p *Process) Thaw() error { return p.command.Process.Signal(syscall.SIGCONT) }
