package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/chute/chute/definition"
	"github.com/chute/chute/dynamic/mapping/automap"
	"github.com/chute/chute/folder"
	"github.com/chute/chute/internal/convert"
	"github.com/chute/chute/internal/flow"
	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas/formats"
)

// Secrets come from the environment, as other users can see a command line.
const (
	passwordVariable   = "CHUTE_SERVER_PASSWORD"
	passphraseVariable = "CHUTE_KEY_PASSPHRASE"
)

type convertOptions struct {
	convert.Options
	vars         []string
	auto         string
	printMapping bool
}

func (a *app) convertCommand() *cobra.Command {
	var o convertOptions
	command := &cobra.Command{
		Use:   "convert IN OUT",
		Short: "Convert one file or table, with no daemon and no need of a project",
		Long: `Read IN with one schema, apply a mapping, and write OUT with another schema.
IN and OUT are files, - for standard input and output, or tables, as in
sqlite:FILE#TABLE and postgres://HOST/NAME#TABLE.

A file can be on a server, like sftp://user@host/in/orders.csv. Its password is
read from ` + passwordVariable + `, and the passphrase of --key-file from
` + passphraseVariable + `.

A schema or mapping is the path of a .yaml file, or the name of one in the
project folder. A format's name (` + strings.Join(formats.Names(), ", ") + `) is a schema too.

A failure leaves a file or table as it was. The exit code is 2 for an unknown
source or name, 5 past a memory limit, 16 for an unknown method or mode, and 34
for anything else that fails.`,
		Example: `  chute convert orders.csv orders.ndjson
  chute convert samples/1-acme.csv - --from card_transactions --mapping standard --to ndjson
  chute convert samples/2-xyz.csv out.xml --from card_transactions --mapping settlement --to settlement_xml --var fee_rate=0.029
  chute convert changes.csv sqlite:shop.db#Orders --mapping orders --key OrderID --errors errors.csv`,
		Args: arguments("IN", "OUT"),
		RunE: interruptible(func(ctx context.Context, args []string) error {
			return withCode(a.convert(ctx, args[0], args[1], o), exitInvalid)
		}),
	}
	flags := command.Flags()
	flags.StringVar(&o.From, "from", "", "the `schema` that reads IN (default: by its extension)")
	flags.StringVar(&o.To, "to", "", "the `schema` that writes OUT (default: by its extension)")
	flags.StringVar(&o.Mapping, "mapping", "", "the `mapping` to apply")
	flags.StringArrayVar(&o.vars, "var", nil, "a var for the mapping, as `NAME=VALUE`; repeat it for more")
	flags.StringVar(&o.auto, "auto", "", "without a mapping, how fields are paired: name, position (the default), duplicate or recommended")
	flags.StringArrayVar(&o.Dictionaries, "dictionary", nil, "a `file` of more synonyms for --auto recommended; repeat it for more")
	flags.StringVar(&o.Mode, "mode", convert.Append, "what to do with an OUT that exists: "+strings.Join(convert.Modes, ", "))
	flags.Int64Var(&o.Start, "start", 1, "the first `record` to convert")
	flags.Int64Var(&o.Count, "count", -1, "how many records to convert; -1 is all")
	flags.StringSliceVar(&o.Key, "key", nil, "the `columns` that find a row of OUT, with commas between (default: its primary key)")
	flags.StringVar(&o.Errors, "errors", "", "the `file or table` that rejected records are added to (default: list them)")
	flags.BoolVar(&o.Preview, "preview", false, "show the pairs, the actions and the first records, and write nothing")
	flags.BoolVar(&o.printMapping, "print-mapping", false, "print the pairs as a mapping to keep, and write nothing")
	flags.StringVar(&o.Server.KeyFile, "key-file", "", "the private key's `file`, for SFTP")
	flags.StringArrayVar(&o.Server.HostKey, "host-key", nil, "an SFTP server's SHA256 `fingerprint`; repeat it for more")
	flags.StringVar(&o.Server.CAFile, "ca-file", "", "a private authority's `file`, for FTP over TLS")
	return command
}

// complete checks the flags, and fills in the options that are not given as they are.
func (o *convertOptions) complete() error {
	if o.auto != "" {
		if err := o.Auto.UnmarshalText([]byte(o.auto)); err != nil {
			return &exitError{exitBadMode, err}
		}
	}
	switch {
	case o.Mapping != "" && (o.auto != "" || o.printMapping) || o.Dictionaries != nil && o.Auto != automap.Recommended:
		return usageError("--auto and --print-mapping are for when there is no --mapping, and --dictionary goes with --auto recommended")
	case !slices.Contains(convert.Modes, o.Mode):
		return &exitError{exitBadMode, definition.Unknown("mode", o.Mode, convert.Modes)}
	case o.Start < 1 || o.Count < -1:
		return usageError("--start counts from 1, and --count is -1 for all, or more")
	}
	o.Vars = map[string]string{}
	for _, given := range o.vars {
		name, value, ok := strings.Cut(given, "=")
		if o.Vars[name] = value; !ok {
			return usageError("--var is NAME=VALUE, and %q has no =", given)
		}
	}
	if o.printMapping {
		o.Preview, o.Start, o.Count = true, 1, 0 // the fields are enough
	}
	o.Server.Password, o.Server.Passphrase = folder.Secret(os.Getenv(passwordVariable)), folder.Secret(os.Getenv(passphraseVariable))
	return nil
}

func (a *app) convert(ctx context.Context, in, out string, o convertOptions) error {
	if err := o.complete(); err != nil {
		return err
	}
	bar := newProgress()
	o.Dir, o.Watch = a.dir, func(content io.Reader, size int64) io.Reader {
		if out == "-" && a.out.terminal && !o.Preview {
			return content // a bar would be drawn among the records
		}
		return bar.reading(content, "converting", size)
	}
	o.Report = func(fault flow.Fault) error {
		_, err := fmt.Fprintln(bar, "chute:", faultText(fault))
		return err
	}
	result, err := convert.Run(ctx, in, out, o.Options)
	bar.stop()
	switch {
	case result.Failure != nil && result.Failure.Limit:
		err = &exitError{code: exitLimit}
	case result.Failure != nil:
		err = &exitError{code: exitInvalid}
	}
	switch paired := result.Paired; {
	case o.printMapping && paired != nil:
		a.printMapping(*paired, result.ToTable)
		return nil
	case o.Preview:
		if paired != nil {
			a.printPairs(*paired)
			a.out.line("")
		}
		if result.Preview != nil && err == nil {
			a.printPreview(result.Preview)
		}
	case paired != nil && err == nil:
		a.mentionPairs(*paired, o.Auto)
	case paired != nil && paired.Refusal() != nil:
		fmt.Fprintln(a.errOut, "Say --auto name, or --auto position if that is what you mean. --preview shows the pairs, and --print-mapping makes a mapping of them to edit.")
	}
	if err == nil && result.Rejected > 0 {
		fmt.Fprintf(a.errOut, "Rejected %s, now in %s\n", count(result.Rejected, "record"), record.Safe(result.RejectedTo))
	}
	return err
}
