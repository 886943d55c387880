package e2e

import (
	"bufio"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

func TestDemoStaysAndShowsItsConsoleOnATerminal(t *testing.T) {
	t.Parallel()
	screen, err := os.OpenFile("/dev/ptmx", os.O_RDWR|syscall.O_NOCTTY, 0)
	check(t, err)
	defer screen.Close()
	check(t, unix.IoctlSetPointerInt(int(screen.Fd()), unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetInt(int(screen.Fd()), unix.TIOCGPTN)
	check(t, err)
	terminal, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|syscall.O_NOCTTY, 0)
	check(t, err)

	temporary := t.TempDir()
	demo := exec.CommandContext(t.Context(), chuteBinary, "demo", "--stay")
	demo.Stdout, demo.Env = terminal, append(os.Environ(), "TMPDIR="+temporary)
	check(t, demo.Start())
	check(t, terminal.Close())
	defer time.AfterFunc(patience, func() { _ = demo.Process.Kill() }).Stop()
	var link string
	for lines := bufio.NewScanner(screen); link == "" && lines.Scan(); {
		_, link, _ = strings.Cut(lines.Text(), "The console is at ")
	}
	url, fragment, _ := strings.Cut(link, "/#token=")
	token, _, _ := strings.Cut(fragment, "&")
	s := &site{&project{T: t}, url, token, http.DefaultClient}
	wantText(t, s.get("/"), "5-bad-date.csv", "INITECH")

	check(t, demo.Process.Signal(os.Interrupt))
	check(t, demo.Wait())
	if left, _ := os.ReadDir(temporary); len(left) > 0 {
		t.Errorf("the demo left %v", left)
	}
}
