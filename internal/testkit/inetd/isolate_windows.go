package inetd

import "os/exec"

func isolate(*exec.Cmd) {}
