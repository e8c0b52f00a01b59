package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/tutti-mpi/tutti/internal/launch/hosts"
	"github.com/tutti-mpi/tutti/internal/launch/proc"
	"github.com/tutti-mpi/tutti/internal/settings"
)

// siteFile, under the prefix, holds a site's own defaults.
const siteFile = "/etc/tutti.conf"

// applySiteFile sets the variable of each setting that the site's file has and the environment lacks, and
// returns the file's path by the names of those variables. Ranks then inherit them, and need not read the file.
func applySiteFile() (sources map[string]string, err error) {
	prefix, err := proc.Prefix()
	if err != nil {
		return nil, err
	}
	path := prefix + siteFile
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	sources = map[string]string{}
	return sources, hosts.ReadLines(path, "settings file", func(_ int, line string) error {
		s, text, err := parseSiteLine(line)
		if s == nil || err != nil {
			return err
		}
		if _, source := s.Lookup(os.Getenv); source != "" && sources[source] == "" {
			return nil
		}
		sources[s.Variable()] = path
		return os.Setenv(s.Variable(), text)
	})
}

// parseSiteLine reads "name = value # comment". The setting is nil for a line that has none.
func parseSiteLine(line string) (s *settings.Setting, text string, err error) {
	line, _, _ = strings.Cut(line, "#")
	name, text, found := strings.Cut(line, "=")
	name, text = strings.TrimSpace(name), strings.TrimSpace(text)
	if !found && name == "" {
		return nil, "", nil
	} else if !found {
		return nil, "", fmt.Errorf("%.80q is not name = value", name)
	}
	if len(text) > 1 && strings.ContainsRune(`"'`, rune(text[0])) && text[len(text)-1] == text[0] {
		text = text[1 : len(text)-1]
	}
	key := strings.TrimPrefix(strings.ReplaceAll(strings.ToLower(name), "-", "_"), "tutti_")
	s = settings.Named(key)
	if s == nil {
		var names []string
		for i := range settings.Table {
			names = append(names, settings.Table[i].Name)
		}
		return nil, "", fmt.Errorf("%.80q is not a setting%s", name, settings.Suggest(key, "", names))
	}
	if err := s.Check(text); err != nil {
		return nil, "", fmt.Errorf("%s is %q: %w", name, text, err)
	}
	return s, text, nil
}
