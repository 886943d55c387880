package sqldb

import "regexp"

// Literals, quoted names, comments and casts are matched too, so as to be passed over.
var parameter = regexp.MustCompile(`\b[eE]'(?:[^'\\]|\\.|'')*'|'[^']*'|"[^"]*"|\$\$(?s:.*?)\$\$|--.*|/\*(?s:.*?)\*/|::|:[\pL_][\pL\pN_]*`)

// ReplaceParameters puts what with returns in the place of each :name in the users' query.
func ReplaceParameters(query string, with func(name string) string) string {
	return parameter.ReplaceAllStringFunc(query, func(match string) string {
		if match[0] != ':' || match == "::" {
			return match
		}
		return with(match[1:])
	})
}
