package main

import (
	"bytes"
	"context"
	"os"
	"regexp"
	"time"

	"github.com/chute/chute/internal/testkit/rig"
)

const consoleToken = "a-token-for-the-benchmark"

var consoleURL = regexp.MustCompile(`msg=console .*url="?(http://[\d.:]+)`)

// sitting is a project whose daemon runs with its console.
type sitting struct {
	*trial
	daemon  *rig.Process
	console string
}

func (s *sitting) try(ctx context.Context, p probe) (took time.Duration, answer []byte, err error) {
	if p.name == daemonStart {
		if err := s.stop(); err != nil {
			return 0, nil, err
		}
	}
	began := time.Now()
	switch {
	case p.args != nil:
		answer, err = rig.Output(rig.Command(s.dir, nil, s.programs["chute"], p.args...))
	case p.page != "":
		answer, err = rig.Get(ctx, s.console+p.page, consoleToken)
	default:
		err = s.startDaemon(ctx)
	}
	return time.Since(began), answer, err
}

func (s *sitting) stop() error {
	if s.daemon == nil {
		return nil
	}
	return s.daemon.Stop(time.Minute)
}

// startDaemon returns when the daemon says that it is ready.
func (s *sitting) startDaemon(ctx context.Context) (err error) {
	log := s.path("daemon.log")
	if err := os.WriteFile(log, nil, 0o600); err != nil {
		return err
	}
	if s.daemon, err = rig.Start(rig.Command(s.dir, []string{"CHUTE_CONSOLE_TOKEN=" + consoleToken}, s.programs["chute"], "run"), log); err != nil {
		return err
	}
	return s.daemon.Until(ctx, 2*time.Millisecond, func() (bool, error) {
		said, err := os.ReadFile(log)
		found := consoleURL.FindSubmatch(said)
		if found == nil || !bytes.Contains(said, []byte("msg=ready")) {
			return false, err
		}
		s.console = string(found[1])
		return true, nil
	})
}
