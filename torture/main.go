// Torture drops files on three chute daemons while it breaks them and their
// servers, and then compares every destination with the input. Run it inside the
// repository, on Linux, with PostgreSQL's server installed:
//
//	go run ./torture
//	go run ./torture -long
//	go run ./torture -without sealing
//	go run ./torture -soak
//
// It prints a summary in Markdown, and exits 1 if it finds a fault.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/chute/chute/torture/check"
	"github.com/chute/chute/torture/input"
)

// size is how much a run does. largest is the most records in a file.
type size struct {
	length                   time.Duration
	records, largest, faults int
}

var (
	short = size{length: 30 * time.Second, records: 400_000, largest: 15_000, faults: 45}
	long  = size{length: 13 * time.Minute, records: 20_000_000, largest: 30_000, faults: 1050}
	soak  = size{length: time.Hour, records: 1_000_000, largest: 2000}
)

type options struct {
	size
	seed                uint64
	daemons             int
	soak, noMount, stay bool
	only, without       string
	chute, dir, logs    string
}

func main() {
	o, err := parseFlags()
	if err != nil {
		fmt.Fprintln(os.Stderr, "torture:", err)
		os.Exit(2)
	}
	log.SetFlags(log.Ltime)
	signal.Ignore(syscall.SIGPIPE) // or a closed pager would prevent the tidying up
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	err = run(ctx, o, os.Stdout)
	if stop(); err != nil {
		fmt.Fprintf(os.Stderr, "torture, with -seed %d: %v\n", o.seed, err)
		os.Exit(1)
	}
}

func parseFlags() (o options, err error) {
	isLong := flag.Bool("long", false, "over 1,000 faults and 20 million records, dropped over 13 minutes")
	flag.BoolVar(&o.soak, "soak", false, "an hour of light load and no faults, to see that the daemons don't grow")
	flag.StringVar(&o.without, "without", "", "build chute without `sealing` or resuming, and pass only if the checker finds repeats")
	flag.Uint64Var(&o.seed, "seed", 0, "chooses the files and the faults (default: a new one)")
	flag.DurationVar(&o.length, "for", 0, "how long files and faults keep coming, at the usual rates")
	flag.IntVar(&o.records, "records", 0, "how many good records to drop, instead of the usual rate")
	flag.IntVar(&o.faults, "faults", 0, "how many faults, instead of the usual rate")
	flag.StringVar(&o.only, "only", "", "only these `kinds` of fault, with commas between")
	flag.IntVar(&o.daemons, "daemons", 3, "how many share the work")
	flag.BoolVar(&o.noMount, "no-mount", false, "fill the disk up to chute's reserve, even if a tmpfs could be mounted")
	flag.StringVar(&o.chute, "chute", "", "a chute `binary` to run (default: build one)")
	flag.StringVar(&o.dir, "dir", os.TempDir(), "a `folder` to work below")
	flag.StringVar(&o.logs, "logs", "", "a `folder` to leave the logs in")
	flag.BoolVar(&o.stay, "stay", false, "after a failure, keep the servers and files until Ctrl-C")
	flag.Parse()

	preset := short
	switch {
	case flag.NArg() > 0:
		return o, fmt.Errorf("%q is not a flag; see -help", flag.Arg(0))
	case o.length < 0 || o.records < 0 || o.faults < 0 || o.daemons < 1:
		return o, errors.New("-for, -records, -faults and -daemons must be above 0")
	case o.soak && (*isLong || o.without != "" || o.only != "" || o.faults > 0):
		return o, errors.New("-soak has no faults, so leave out -long, -without, -only and -faults")
	case o.without != "" && mutations[o.without] == mutation{}:
		return o, fmt.Errorf("-without takes sealing or resuming, not %q", o.without)
	case o.without != "" && o.chute != "":
		return o, errors.New("-without builds its own chute, so leave out -chute")
	case o.soak:
		preset = soak
	case *isLong:
		preset = long
	}
	o.seed, o.length, o.largest = cmp.Or(o.seed, 1+rand.Uint64N(1e6)), cmp.Or(o.length, preset.length), preset.largest
	scaled := func(usual int) int { return int(float64(usual) * o.length.Seconds() / preset.length.Seconds()) }
	o.records, o.faults = cmp.Or(o.records, max(1, scaled(preset.records))), cmp.Or(o.faults, scaled(preset.faults))
	o.only = cmp.Or(o.only, mutations[o.without].faults)
	_, err = chooseKinds(o.only)
	return o, err
}

func run(ctx context.Context, o options, out io.Writer) (err error) {
	log.Printf("building and starting, with -seed %d", o.seed)
	a := &arena{options: o, files: input.Plan(o.seed, o.records, o.largest)}
	defer func() {
		if err != nil && o.stay && ctx.Err() == nil && a.postgres != nil {
			log.Printf("%v\nstaying until Ctrl-C: %s, %s, %s", err, a.root, a.postgres.URL(ledgerDatabase), a.nats.URL())
			<-ctx.Done()
		}
		err = errors.Join(err, a.close())
	}()
	if err := a.open(ctx); err != nil {
		return err
	}
	result, err := a.play(ctx)
	if err != nil {
		return err
	}
	log.Print("checking")
	if result.report, err = a.audit(ctx); err != nil {
		return err
	}
	a.summarize(out, result)
	return a.verdict(result)
}

func (a *arena) verdict(r result) error {
	switch {
	case a.without != "" && r.report.Findings[check.Repeated] == nil:
		return fmt.Errorf("the checker found nothing repeated, though chute ran without %s", a.without)
	case a.without != "":
		return nil
	case len(r.report.Findings) > 0:
		return errors.Join(append(a.troubles.all, errors.New("a guarantee was broken; see the summary"))...)
	}
	return errors.Join(a.troubles.all...)
}
