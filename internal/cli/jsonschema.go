package cli

import (
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/chute/chute/internal/editor"
	"github.com/chute/chute/internal/project"
)

func (a *app) jsonSchemaCommand() *cobra.Command {
	var write bool
	command := &cobra.Command{
		Use:   "jsonschema [KIND]",
		Short: "Print the JSON Schema by which editors complete a kind of YAML file",
		Long: "Print the JSON Schema of a kind of YAML file: " + strings.Join(editor.Kinds(), ", ") + `.
The default is project, which is chute.yaml.`,
		Example: "  chute jsonschema mapping\n  chute jsonschema --write",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			if write {
				return a.installSchemas(args)
			}
			schema, err := editor.Schema(append(args, "project")[0])
			if err != nil {
				return &exitError{exitUsage, err}
			}
			_, err = a.out.Write(schema)
			return err
		},
	}
	command.Flags().BoolVar(&write, "write", false, "write all of them to "+editor.Folder+", and name them in a comment in the project's YAML files")
	return command
}

func (a *app) installSchemas(args []string) error {
	if len(args) > 0 {
		return usageError("--write writes every kind; leave out %q", args[0])
	}
	if _, err := os.Stat(filepath.Join(a.dir, project.FileName)); err != nil {
		return errors.Join(err, errors.New("name the project with -C DIR"))
	}
	marked, err := editor.Install(a.dir)
	if err == nil {
		a.out.line("Wrote the schemas to %s, and added a comment to %s.", filepath.Join(a.dir, editor.Folder), count(len(marked), "file"))
	}
	return err
}
