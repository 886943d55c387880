package project

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"

	"github.com/chute/chute/definition"
)

var (
	variable = regexp.MustCompile(`\$?\$\{\w+\}`)
	errUnset = errors.New("is not set")
)

// expandEnvironment replaces ${NAME}. $${NAME} stands for that text itself.
func expandEnvironment(text string) (string, error) {
	var err error
	expanded := variable.ReplaceAllStringFunc(text, func(match string) string {
		if strings.HasPrefix(match, "$$") {
			return match[1:]
		}
		value, ok := os.LookupEnv(nameIn(match))
		if !ok {
			err = errors.Join(err, fmt.Errorf("the environment variable %s %w", nameIn(match), errUnset))
		} else if value == "" && match == text { // it would pass for the default, such as no encryption
			err = fmt.Errorf("the environment variable %s %w to anything; give it a value, or remove this key", nameIn(match), errUnset)
		}
		return value
	})
	return expanded, err
}

func nameIn(reference string) string { return strings.Trim(reference, "${}") }

// overrides names the variables that have beaten the file, by their keys.
type overrides map[string]string

func (s *settings) override() overrides {
	used := overrides{}
	for _, o := range []struct {
		variable, key string
		value         *string
	}{
		{"CHUTE_DATABASE_URL", "database", &s.Database},
		{"CHUTE_NATS_URL", "nats.url", &s.NATS.URL},
		{"CHUTE_NATS_LISTEN", "nats.listen", &s.NATS.Listen},
		{"CHUTE_CONSOLE_LISTEN", "console.listen", &s.Console.Listen},
		{"CHUTE_CONSOLE_TOKEN", "console.token", &s.Console.Token},
		{"CHUTE_CONSOLE_METRICS_TOKEN", "console.metrics_token", &s.Console.MetricsToken},
	} {
		if value := os.Getenv(o.variable); value != "" {
			*o.value, used[o.key] = value, o.variable
		}
	}
	return used
}

// locate blames each mistake on its variable, or else on its line.
func (o overrides) locate(err error, document *definition.Document) error {
	var located []error
	for _, one := range definition.Split(err) {
		if name, ok := o[definition.Path(one)]; ok {
			located = append(located, fmt.Errorf("%s: %w", name, errors.Unwrap(one)))
		} else {
			located = append(located, document.Locate(one))
		}
	}
	return errors.Join(located...)
}
