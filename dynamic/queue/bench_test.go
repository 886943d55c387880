package queue

import (
	"fmt"
	"strconv"
	"testing"

	"github.com/nats-io/nats.go"
	"golang.org/x/sync/errgroup"

	"github.com/chute/chute/dynamic"
)

const recordBytes = 180

func reportRate(b *testing.B, perLoop int, unit string) {
	b.ReportMetric(float64(b.N*perLoop)/b.Elapsed().Seconds(), unit)
}

func BenchmarkOneLongDelivery(b *testing.B) {
	for _, c := range []struct{ count, size int }{{200_000, recordBytes}, {200, 1000 * recordBytes}} {
		b.Run(fmt.Sprint(c.size, "B"), func(b *testing.B) {
			r := newRig(b)
			q, run := r.writer(), 0
			b.ReportAllocs()
			for b.Loop() {
				run++
				d := delivery(fmt.Sprintf("%026d.1", run), int64(c.count), c.size)
				d.Untried = true
				r.deliver(q, d)
			}
			reportRate(b, c.count, "msgs/s")
		})
	}
}

// BenchmarkBarePublisher is the limit for BenchmarkOneLongDelivery: one batch of prebuilt messages.
func BenchmarkBarePublisher(b *testing.B) {
	const count, flow = 200_000, 500
	r := newRig(b)
	r.admit(subject)
	publisher, body := must(r.client.link(b.Context())).publisher, make([]byte, recordBytes)
	headers := make([]nats.Header, 10_000)
	for i := range headers {
		headers[i] = nats.Header{
			HeaderID: {fmt.Sprintf("%026d.1.%d", 1, i+1)}, HeaderCount: {strconv.Itoa(count)},
			HeaderPartner: {"acme"}, HeaderFile: {"cards.csv"}, HeaderBatch: {newBatchID("LIFE")},
		}
	}
	b.ReportAllocs()
	for b.Loop() {
		batch := publisher.Open(subject, newBatchID("LIFE"), flow)
		for i := range count {
			if i%flow == 0 && i > 6*flow {
				check(b, batch.Await(b.Context(), uint64(i-5*flow)))
			}
			if err := batch.Add(headers[i%len(headers)], body); err != nil {
				b.Fatal(err)
			}
		}
		check(b, batch.End())
		must(batch.Committed(b.Context()))
		batch.Close()
	}
	reportRate(b, count, "msgs/s")
}

func BenchmarkSmallFiles(b *testing.B) {
	const files = 5000
	for _, queues := range []int{1, 10, 1000} {
		b.Run(fmt.Sprint(queues, "queues"), func(b *testing.B) {
			r := newRig(b)
			r.admit(subject)
			writers := make([]*Queue, queues)
			for i := range writers {
				writers[i] = r.client.Queue(fmt.Sprint("cards.", i))
			}
			for run := 0; b.Loop(); run++ {
				var group errgroup.Group
				for _, q := range writers {
					group.Go(func() error {
						deliveries := make([]dynamic.Delivery, files/queues)
						for i := range deliveries {
							deliveries[i] = delivery(fmt.Sprintf("%026d.1", run*files+i), 20, recordBytes)
							deliveries[i].Untried = true
						}
						_, err := try(b.Context(), q, deliveries...)
						return err
					})
				}
				check(b, group.Wait())
			}
			reportRate(b, files, "files/s")
		})
	}
}

func BenchmarkAdmitWhenWarm(b *testing.B) {
	r := newRig(b)
	names := []Name{{Subject: subject, Pattern: "cards.*"}}
	b.ReportAllocs()
	for b.Loop() {
		must(r.client.Admit(b.Context(), names))
	}
}
