package cli

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize/english"
	"golang.org/x/term"

	"github.com/chute/chute/record"
)

// output is standard output. Whatever it prints for people is masked, and can't steer a terminal.
type output struct {
	*bufio.Writer // keeps its first error for Flush
	terminal      bool
}

func newOutput(file *os.File) *output {
	return &output{bufio.NewWriter(file), isTerminal(file)}
}

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

// line prints one or more lines.
func (o *output) line(format string, args ...any) {
	fmt.Fprintln(o, record.SafeLines(fmt.Sprintf(format, args...)))
}

// indented prints a text of any number of lines.
func (o *output) indented(spaces int, text string) {
	for line := range strings.Lines(text) {
		o.line("%*s%s", spaces, "", strings.TrimRight(line, "\r\n"))
	}
}

// object prints one line of JSON.
func (o *output) object(value any) error {
	encoder := json.NewEncoder(o)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

func printObjects[T any](o *output, values []T) error {
	for _, value := range values {
		if err := o.object(value); err != nil {
			return err
		}
	}
	return nil
}

// grid lines up columns, once it is flushed.
type grid struct {
	*tabwriter.Writer
	indent string
}

func (o *output) table(indent int) grid {
	return grid{tabwriter.NewWriter(o, 0, 0, 2, ' ', 0), strings.Repeat(" ", indent)}
}

func (t grid) row(cells ...any) {
	texts := make([]string, len(cells))
	for i, cell := range cells {
		texts[i] = record.Safe(fmt.Sprint(cell))
	}
	fmt.Fprintln(t, t.indent+strings.TrimRight(strings.Join(texts, "\t"), "\t"))
}

// count is a number with its noun, like "1 file" and "2 files".
func count[N int | int64](n N, noun string) string { return english.Plural(int(n), noun, "") }

func firstLine(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	return line
}
