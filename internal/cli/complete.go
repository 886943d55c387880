package cli

import (
	"slices"
	"strings"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/chute/chute/internal/convert"
	"github.com/chute/chute/internal/editor"
	"github.com/chute/chute/internal/flow"
	"github.com/chute/chute/internal/ledger"
	"github.com/chute/chute/internal/project"
	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas/formats"
)

// choices lists what a flag or an argument can be. A tab begins a description.
type choices func(command *cobra.Command, args []string) []string

func fixed(words ...string) choices {
	return func(*cobra.Command, []string) []string { return words }
}

// complete tells shells what each command takes, by the names of its flags and of the
// arguments in its Use. A name after a command's path counts for that command alone.
func (a *app) complete(root *cobra.Command) {
	schemas := a.definitions(project.SchemaFolder, flow.BuiltInSchemas()...)
	known := map[string]choices{
		"flow": a.flows, "partner": a.partners, "route": a.routeNames, "name": a.routeNames, "id": a.runIDs,
		"queue": a.queues, "destination": a.destinations, "state": fixed(ledger.RunStates...),
		"mapping": a.definitions(project.MappingFolder), "target-schema": schemas, "source-schema": schemas,
		"convert from": schemas, "convert to": schemas, "validate from": schemas,
		"example": fixed(exampleNames()...), "auto": fixed(editor.Methods...), "mode": fixed(convert.Modes...),
		"log-level": fixed("debug", "info", "warn", "error"), "log-format": fixed("text", "json"),
		"test name": a.tests, "jsonschema kind": fixed(editor.Kinds()...), "infer from": fixed(formats.Names()...),
	}
	_ = root.MarkPersistentFlagDirname("project") // it is there
	for _, command := range root.Commands() {
		completeBelow(command, known)
	}
}

func completeBelow(command *cobra.Command, known map[string]choices) {
	for _, below := range command.Commands() {
		completeBelow(below, known)
	}
	path := strings.TrimPrefix(command.CommandPath(), command.Root().Name()+" ") + " "
	find := func(name string) choices {
		if own, ok := known[path+name]; ok {
			return own
		}
		return known[name]
	}
	for key := range known {
		if name := strings.TrimPrefix(key, path); command.Flags().Lookup(name) != nil {
			_ = command.RegisterFlagCompletionFunc(name, find(name).offer) // only a second one for the flag fails
		}
	}
	if command.HasSubCommands() {
		return
	}
	names := strings.Fields(strings.ToLower(command.Use))[1:]
	command.ValidArgsFunction = func(command *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		at := len(args)
		if strings.Contains(command.Use, "...") {
			at = min(at, len(names)-1)
		}
		if at >= len(names) {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		switch name := strings.Trim(names[at], "[]."); {
		case find(name) != nil:
			return find(name).offer(command, args, typed)
		case name == "dir":
			return nil, cobra.ShellCompDirectiveFilterDirs
		}
		return nil, cobra.ShellCompDirectiveDefault
	}
}

// offer leaves out the words that a shell could take for more than text, as some come from partners' files.
func (c choices) offer(command *cobra.Command, args []string, typed string) (offered []string, _ cobra.ShellCompDirective) {
	seen := map[string]bool{"": true}
	for _, choice := range c(command, args) {
		word, description, _ := strings.Cut(choice, "\t")
		if seen[word] || !strings.HasPrefix(strings.ToLower(word), strings.ToLower(typed)) ||
			strings.ContainsFunc(word, isSpecial) || record.MaskCards(word) != word {
			continue
		}
		seen[word] = true
		if description != "" {
			word += "\t" + strings.Join(strings.FieldsFunc(record.MaskCards(description), isSpecial), " ")
		}
		offered = append(offered, word)
	}
	if slices.Contains([]string{".", "/", "~"}, typed[:min(1, len(typed))]) || strings.Contains(typed, "/") {
		return offered, cobra.ShellCompDirectiveDefault // a schema or a mapping can be a path
	}
	return offered, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
}

func isSpecial(r rune) bool {
	return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("._-%", r)
}
