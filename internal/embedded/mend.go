package embedded

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"os"
	"strings"
	"syscall"
	"time"

	"github.com/nats-io/nats-server/v2/server"
)

const (
	mendPoll = 500 * time.Millisecond
	// roomToRestart must be writable first, since the server repairs its files as it starts.
	roomToRestart = 1 << 20
)

// tellsOfFullDisk goes by the text of the server's log, which has no other way to say so.
func tellsOfFullDisk(line string) bool {
	return strings.Contains(line, syscall.ENOSPC.Error()) || strings.Contains(strings.ToLower(line), "critical write error")
}

// mend restarts the server once there is room, as a stream that failed to write takes nothing
// until then. To its clients that is like any restart, after which they ask the stream how far they got.
func (s *Server) mend(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-s.full:
		}
		for mended := false; !mended; {
			select {
			case <-ctx.Done():
				return
			case <-time.After(mendPoll):
				mended = s.healthy() || s.hasRoom() && s.restart()
			}
		}
	}
}

func (s *Server) healthy() bool {
	nats := s.nats.Load()
	return nats.Running() && nats.Healthz(&server.HealthzOptions{}).Error == ""
}

// hasRoom tries it, since a quota does not show in the disk's free space.
func (s *Server) hasRoom() bool {
	probe, err := os.Create(s.root + ".probe")
	if err != nil {
		return false
	}
	defer os.Remove(probe.Name())
	_, err = io.CopyN(probe, rand.Reader, roomToRestart)
	return errors.Join(err, probe.Sync(), probe.Close()) == nil
}

func (s *Server) restart() bool {
	s.log.Warn("restarting the embedded NATS server, whose disk has room again")
	shutDown(s.nats.Load())
	if err := s.launch(); err != nil {
		s.log.Error("the embedded NATS server is down; will keep trying", "err", err)
		return false
	}
	return true
}
