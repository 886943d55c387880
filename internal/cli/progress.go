package cli

import (
	"io"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/schollz/progressbar/v3"

	"github.com/chute/chute/internal/meter"
)

// gauge says how far some work is. A total below 1 is unknown.
type gauge func() (doing string, done, total int64)

// progress is standard error, with a bar on its last line once work has gone
// on for a moment. Off a terminal it draws nothing.
type progress struct {
	mu    sync.Mutex
	bar   *progressbar.ProgressBar
	quit  chan struct{}
	drawn sync.WaitGroup
}

func newProgress() *progress { return &progress{quit: make(chan struct{})} }

// follow draws the gauge until stop.
func (p *progress) follow(read gauge) {
	if !isTerminal(os.Stderr) {
		return
	}
	p.drawn.Go(func() {
		for pause := 400 * time.Millisecond; ; pause = 100 * time.Millisecond {
			select {
			case <-p.quit:
				return
			case <-time.After(pause):
				p.draw(read())
			}
		}
	})
}

// A terminal that can't be drawn on is no reason to stop the work, so errors are dropped here.
func (p *progress) draw(doing string, done, total int64) {
	const steps = 1000
	p.mu.Lock()
	defer p.mu.Unlock()
	limit, at := int64(-1), done
	if total > 0 {
		limit, at = steps, min(done*steps/total, steps-1)
	}
	if p.bar == nil || p.bar.GetMax64() != limit && limit > 0 {
		p.clear()
		p.bar = progressbar.NewOptions64(limit, progressbar.OptionSetWriter(os.Stderr), progressbar.OptionSetWidth(30),
			progressbar.OptionSetPredictTime(false), progressbar.OptionSetElapsedTime(false), progressbar.OptionSetSpinnerChangeInterval(0))
	}
	p.bar.Describe(doing)
	_ = p.bar.Set64(at)
}

func (p *progress) clear() {
	if p.bar != nil {
		_ = p.bar.Clear()
	}
}

// above lets show print whole lines above the bar.
func (p *progress) above(show func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.clear()
	show()
}

// Write prints above the bar.
func (p *progress) Write(text []byte) (n int, err error) {
	p.above(func() { n, err = os.Stderr.Write(text) })
	return n, err
}

// stop takes the bar away.
func (p *progress) stop() {
	close(p.quit)
	p.drawn.Wait()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.clear()
	p.bar = nil
}

// reading returns a reader whose progress is drawn.
func (p *progress) reading(from io.Reader, doing string, size int64) io.Reader {
	var read atomic.Int64
	p.follow(func() (string, int64, int64) { return doing, read.Load(), size })
	metered, _ := meter.Reader(from, size, &read)
	return metered
}
