package proxytest

import (
	"bytes"
	"io"
	"time"
)

const (
	chunkSize      = 128 << 10
	chunksInFlight = 4096
)

// delayLine writes each chunk a fixed time after it was given, while taking more.
type delayLine struct {
	delay   time.Duration
	chunks  chan chunk
	drained chan struct{}
}

type chunk struct {
	due  time.Time
	data []byte
}

func newDelayLine(to io.WriteCloser, delay time.Duration) *delayLine {
	line := &delayLine{delay, make(chan chunk, chunksInFlight), make(chan struct{})}
	go func() {
		defer close(line.drained)
		for next := range line.chunks {
			time.Sleep(time.Until(next.due))
			if _, err := to.Write(next.data); err != nil {
				to.Close() // which ends the other direction, and so the connection
			}
		}
	}()
	return line
}

func (l *delayLine) Write(p []byte) (int, error) {
	l.chunks <- chunk{time.Now().Add(l.delay), bytes.Clone(p)}
	return len(p), nil
}

func (l *delayLine) drain() {
	close(l.chunks)
	<-l.drained
}
