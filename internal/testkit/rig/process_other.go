//go:build !linux

package rig

import "syscall"

func tiedToParent() *syscall.SysProcAttr { return nil }
