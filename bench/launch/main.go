// Launch runs a program for the benchmark and reports what it used.
//
//	launch REPORT PROGRAM [ARGUMENT...]
//
// On Linux a child's peak memory starts at its parent's, so the parent has to
// be something as small as this. The program is asked to stop when standard
// input ends, so it does not outlive the benchmark, however that dies.
package main

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"
)

const grace = 20 * time.Second

func main() {
	if len(os.Args) < 3 {
		fmt.Fprintln(os.Stderr, "usage: launch REPORT PROGRAM [ARGUMENT...]")
		os.Exit(2)
	}
	if err := launch(os.Args[1], exec.Command(os.Args[2], os.Args[3:]...)); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// launch reports the start, duration and CPU time in nanoseconds, and the peak memory in bytes.
func launch(report string, program *exec.Cmd) error {
	program.Stdout, program.Stderr = os.Stdout, os.Stderr
	signal.Notify(make(chan os.Signal, 1), os.Interrupt) // Ctrl-C reaches the program too, which must be waited for
	started := time.Now()
	if err := program.Start(); err != nil {
		return err
	}
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		if program.Process.Signal(syscall.SIGTERM) == nil {
			time.Sleep(grace)
		}
		_ = program.Process.Kill()
	}()
	if err := program.Wait(); err != nil {
		return err
	}
	elapsed, state := time.Since(started), program.ProcessState
	text := fmt.Sprintln(started.UnixNano(), int64(elapsed), int64(state.UserTime()+state.SystemTime()), peakBytes(state))
	return os.WriteFile(report, []byte(text), 0o600)
}
