package cli

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/chute/chute/definition"
	"github.com/chute/chute/internal/convert"
	"github.com/chute/chute/internal/infer"
	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas"
	"github.com/chute/chute/schemas/formats"
)

// inferKeys are the flags that are schema keys, needed to read the sample at all.
var inferKeys = definition.Ordered[string]{
	{Name: "path", Value: "where the records are in JSON or XML, like /Document/Stmt/Ntry"},
	{Name: "sheet", Value: "the workbook's sheet"},
	{Name: "header", Value: "the number of the header's row, or false"},
	{Name: "separator", Value: "a CSV file's separator, if chute does not find it"},
	{Name: "encoding", Value: "the file's encoding, if it is not UTF-8"},
}

func (a *app) inferCommand() *cobra.Command {
	var format, dates, lookAhead string
	var options infer.Options
	command := &cobra.Command{
		Use:   "infer FILE",
		Short: "Draft a schema from a sample file",
		Long: `Print a commented schema for a CSV, xlsx, JSON or XML sample.

Codes like 00042 stay text, and card numbers are marked sensitive. If day and
month can't be told apart, chute asks: on a terminal at once, and otherwise in
a comment, with the field left as text.`,
		Example: "  chute infer sample.csv > schemas/orders.yaml\n  chute infer statement.xml --path /Document/BkToCstmrStmt/Stmt/Ntry",
		Args:    arguments("FILE"),
	}
	flags := command.Flags()
	flags.StringVar(&format, "from", "", "the sample's `format` (default: by its extension)")
	flags.StringVar(&dates, "dates", "", "day-first or month-first, for dates that could be either")
	flags.Int64Var(&options.Records, "records", 100_000, "how many records to look at; 0 is all")
	flags.StringVar(&lookAhead, "look-ahead", "", "the `size` of JSON or XML that the fields are learnt from (default 4MiB)")
	for _, key := range inferKeys {
		flags.String(key.Name, "", key.Value)
	}
	command.RunE = interruptible(func(ctx context.Context, args []string) error {
		if order := infer.Order(dates); order != "" && order != infer.DayFirst && order != infer.MonthFirst {
			return usageError("--dates is %s or %s", infer.DayFirst, infer.MonthFirst)
		}
		for _, key := range inferKeys {
			if flag := flags.Lookup(key.Name); flag.Changed {
				options.Keys += fmt.Sprintf("%s: %q\n", key.Name, flag.Value)
			}
		}
		options.Ask = func(field, example string) infer.Order {
			if dates != "" || args[0] == "-" || !isTerminal(os.Stdin) || !isTerminal(os.Stderr) {
				return infer.Order(dates)
			}
			return a.askOrder(field, example)
		}
		keys := options.Keys
		if lookAhead != "" { // which a schema with fields does not take
			keys += fmt.Sprintf("look_ahead: %q\n", lookAhead)
		}
		return a.infer(ctx, args[0], format, keys, options)
	})
	return command
}

func (a *app) askOrder(field, example string) infer.Order {
	fmt.Fprintf(a.errOut, "In %s, like %s, does the day or the month come first? [d, m, or Enter to decide later] ", field, example)
	answer, _ := bufio.NewReader(os.Stdin).ReadString('\n') // no answer decides nothing
	return map[string]infer.Order{"d": infer.DayFirst, "day": infer.DayFirst, "m": infer.MonthFirst, "month": infer.MonthFirst}[strings.ToLower(strings.TrimSpace(answer))]
}

func (a *app) infer(ctx context.Context, path, format, keys string, options infer.Options) error {
	in, err := convert.OpenInput(a.dir, path)
	if err != nil {
		return err
	}
	defer in.Close()
	if guess, ok := formats.ByExtension(in.File.Name); ok {
		format = cmp.Or(format, guess.Format())
	} else if format == "" {
		return usageError("the name %q does not show a format; say --from csv, xlsx, json, ndjson or xml", in.File.Name)
	}
	var given schemas.Definition
	if _, err := definition.Read("the flags", fmt.Appendf(nil, "format: %q\n%s", format, keys), &given, nil); err != nil {
		return &exitError{exitUsage, err}
	}
	schema, err := formats.Compile(format, given)
	if err != nil {
		return &exitError{exitUsage, err}
	}
	draft, err := infer.From(ctx, schema, in.Reader, in.File, options)
	if err != nil {
		fault := *record.AsError(err)
		fault.File = in.File.Name
		return &fault
	}
	for _, question := range draft.Questions {
		fmt.Fprintln(a.errOut, "Question about", question)
	}
	_, err = io.WriteString(a.out, draft.Text)
	return err
}
