package hosts

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/settings"
)

// Place is where a rank file puts one rank.
type Place struct {
	Host  string // [user@]name, or +nN for the job's Nth host
	Cores string // for ParseCores; empty if the rank is not bound
}

// Listed returns the host, or else which of the job's hosts is meant.
func (p Place) Listed() (h Host, index int, err error) {
	if number, relative := strings.CutPrefix(strings.ToLower(p.Host), "+n"); relative {
		index, err = count(number)
		return h, index, err
	}
	m, err := parseEntry(p.Host)
	if err != nil {
		return h, 0, err
	}
	return Host{Name: m.Name, User: m.User, Slots: 1}, 0, m.check()
}

// Cores is some cores of one package, or of the whole host.
type Cores struct {
	Package int   // -1 for the whole host
	Numbers []int // nil for all
}

// ParseCores reads a rank file's list, such as "0-2,4", "1:0-2", "1:*" or "0:1;1:1". A number before a colon is a package.
func ParseCores(text string) (list []Cores, err error) {
	for group := range strings.SplitSeq(text, ";") {
		c := Cores{Package: -1}
		for item := range strings.SplitSeq(group, ",") {
			if number, rest, found := strings.Cut(item, ":"); found {
				c.Package, err = count(number)
				item = rest
			}
			c.Numbers = settings.Numbers(item).All()
			if err != nil || c.Numbers == nil && item != "*" {
				return nil, fmt.Errorf("%.80q is not a list of cores, such as 0-2,4 or, for those of package 1, 1:0-2", text)
			}
			list = append(list, c)
		}
	}
	return list, nil
}

// ReadRankFile returns each rank's place. A line is
//
//	rank N=host [slot=cores] [# comment]
//
// If sequential is set, each line is instead the next rank's, and is that of a host file, or a host and its cores.
func ReadRankFile(path string, sequential bool) ([]Place, error) {
	byRank := map[int]Place{}
	err := ReadLines(path, "rank file", func(_ int, line string) (err error) {
		words := fields(line)
		if len(words) == 0 {
			return nil
		}
		rank, p := len(byRank), Place{Host: words[0]}
		if !sequential {
			rank, p, err = parseRankLine(words)
		} else if len(words) > 1 && !strings.Contains(words[1], "=") {
			p.Cores = strings.Join(words[1:], " ")
		}
		if err == nil {
			_, _, err = p.Listed()
		}
		if err == nil && p.Cores != "" {
			p.Cores = strings.ReplaceAll(p.Cores, ", ", ",")
			_, err = ParseCores(p.Cores)
		}
		if _, again := byRank[rank]; again && err == nil {
			err = fmt.Errorf("rank %d has a line already", rank)
		}
		byRank[rank] = p
		return err
	})
	if err != nil {
		return nil, err
	}
	places := make([]Place, max(1, len(byRank)))
	for rank := range places {
		places[rank] = byRank[rank]
		if places[rank].Host == "" {
			return nil, fault.New(fault.Arg, "%s has no line for rank %d", path, rank)
		}
	}
	return places, nil
}

func parseRankLine(words []string) (rank int, p Place, err error) {
	bad := fmt.Errorf("%.80q is not like \"rank 0=node1 slot=0-3\"", strings.Join(words, " "))
	if len(words) < 2 || !strings.EqualFold(words[0], "rank") {
		return 0, p, bad
	}
	number, host, _ := strings.Cut(words[1], "=")
	key, cores, _ := strings.Cut(strings.Join(words[2:], " "), "=")
	rank, err = strconv.Atoi(number)
	if err != nil || rank < 0 || host == "" || len(words) > 2 && (cores == "" || strings.TrimSuffix(strings.ToLower(key), "s") != "slot") {
		return 0, p, bad
	}
	return rank, Place{host, cores}, nil
}
