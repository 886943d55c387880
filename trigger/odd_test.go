package trigger

import (
	"context"
	"io"
	"math/rand/v2"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pkg/sftp"

	"github.com/chute/chute/internal/testkit/sshtest"
)

func TestOddServers(t *testing.T) {
	t.Parallel()
	odd := func(t *testing.T, settings string, hook sshtest.Hook) served {
		s := sshtest.StartOdd(t)
		s.On(hook)
		w := serve(t, s, settings)
		w.dropBoth()
		return w
	}
	refuse := func(verb string, with error) sshtest.Hook {
		return func(call *sshtest.Call) error {
			if call.Verb == verb {
				return with
			}
			return nil
		}
	}
	deleteOn := func(verb string) sshtest.Hook {
		return func(call *sshtest.Call) error {
			if (call.Verb == verb || call.Verb == "Stat") && !strings.HasSuffix(call.Path, "inbox") {
				_ = os.Remove(call.Path)
			}
			return nil
		}
	}
	tests := map[string]func(*testing.T){
		"short reads": func(t *testing.T) {
			w := odd(t, "after: remove", func(call *sshtest.Call) error {
				call.Limit = 1 + rand.IntN(20_000)
				return nil
			})
			w.once()
			w.wantBothOnce()
		},
		"reads only in order": func(t *testing.T) {
			var mu sync.Mutex
			var opens int
			var last int64
			w := odd(t, "after: remove", func(call *sshtest.Call) error {
				mu.Lock()
				defer mu.Unlock()
				if call.Verb == "Open" {
					opens, last = opens+1, 0
				}
				if call.Verb != "Read" {
					return nil
				}
				if call.Offset < last || opens == 1 && call.Offset > 0 {
					return sftp.ErrSSHFxFailure
				}
				last = call.Offset
				return nil
			})
			w.once()
			w.wantBothOnce()
		},
		"an early end": func(t *testing.T) {
			w := odd(t, "after: remove", func(call *sshtest.Call) error {
				if call.Offset > 1<<20 {
					return io.EOF
				}
				return nil
			})
			if err := w.trigger().Once(t.Context(), 2*time.Second); !says(err, "of the 5243003 bytes that it listed") {
				t.Errorf("got %v", err)
			}
			w.wantTaken("b=B")
			w.wantLeft("a")
		},
		"a failed listing": func(t *testing.T) {
			w := odd(t, "existing: ignore", refuse("List", sftp.ErrSSHFxBadMessage))
			if err := w.trigger().Once(t.Context(), 0); !says(err, "could not read the folder") || w.listed {
				t.Errorf("got %v", err)
			}
		},
		"a failed removal": func(t *testing.T) {
			s := sshtest.StartOdd(t)
			s.On(refuse("Remove", sftp.ErrSSHFxPermissionDenied))
			w := serve(t, s, "after: remove")
			w.dropBoth()
			if err := w.trigger().Once(t.Context(), 0); !says(err, "could not remove a") || !says(err, "permission denied") {
				t.Errorf("got %v", err)
			}
			w.wantLeft("a", "b")
			s.On(nil)
			w.once()
			w.wantBothOnce()
		},
		"a move that fails without a reason": func(t *testing.T) {
			w := odd(t, "after: move, move_to: ../done", refuse("Rename", sftp.ErrSSHFxFailure))
			if err := w.trigger().Once(t.Context(), 0); !says(err, "same file system") {
				t.Errorf("got %v", err)
			}
			w.wantLeft("a", "b")
		},
		"no renaming": func(t *testing.T) {
			w := odd(t, "after: remove", refuse("Rename", sftp.ErrSSHFxOpUnsupported))
			w.once()
			w.wantBothOnce()
		},
		"a hang behind keepalives": func(t *testing.T) {
			var once sync.Once
			w := odd(t, "after: remove, timeout: 2s", func(call *sshtest.Call) error {
				if call.Verb == "Open" {
					once.Do(func() {
						for err := error(nil); err == nil; time.Sleep(50 * time.Millisecond) {
							_, _, err = call.Conn.SendRequest("keepalive@openssh.com", true, nil)
						}
					})
				}
				return nil
			})
			w.once()
			w.wantBothOnce()
		},
		"a cut download stays in a mailbox": func(t *testing.T) {
			w := odd(t, "", deleteOn("Close"))
			w.Replies.CutAfter(len(large()) / 2)
			w.once()
			w.wantBothOnce()
		},
		"a file that a mailbox loses is reported": func(t *testing.T) {
			w := odd(t, "", deleteOn("Read"))
			w.Replies.CutAfter(len(large()) / 2)
			if err := w.trigger().Once(t.Context(), time.Minute); !says(err, "a: a file left the server after its download failed") {
				t.Errorf("got %v", err)
			}
		},
		"a stop loses nothing from a mailbox": func(t *testing.T) {
			ctx, stop := context.WithCancel(t.Context())
			w := odd(t, "", func(call *sshtest.Call) error {
				if call.Verb == "Close" {
					stop()
				}
				return deleteOn("Close")(call)
			})
			w.must(w.trigger().Run(ctx))
			w.wantTaken("a=" + large())
			w.wantLeft("b")
		},
	}
	for _, verb := range []string{"Read", "Close", "Stat"} {
		for _, after := range []string{Keep, Remove} {
			tests["mailbox on "+verb+" "+after] = func(t *testing.T) {
				w := odd(t, "after: "+after, deleteOn(verb))
				w.once()
				w.wantBothOnce()
				w.wantLogged("level=ERROR", 0)
			}
		}
	}
	together(t, tests)
}
