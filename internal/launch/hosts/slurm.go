package hosts

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/tutti-mpi/tutti/internal/fault"
)

// Slurm reads an allocation: a node list such as "n-[008-010,12],gpu7", and the
// tasks on each node such as "2(x3),1(x2)". With no tasks, no slots are stated.
func Slurm(nodeList, tasksPerNode string) ([]Host, error) {
	names, err := expandNodes(nodeList)
	if err != nil {
		return nil, fault.New(fault.Arg, "Slurm's node list %.200q: %v", nodeList, err)
	}
	slots, err := expandTasks(tasksPerNode, len(names))
	if err != nil {
		return nil, fault.New(fault.Arg, "Slurm's tasks per node %.200q: %v", tasksPerNode, err)
	}
	var l list
	for i, name := range names {
		if err := l.add(entry{Host{Name: name, Slots: slots[i]}, tasksPerNode != ""}); err != nil {
			return nil, fault.New(fault.Arg, "Slurm's allocation: %v", err)
		}
	}
	return l.finish("Slurm's allocation")
}

var (
	// A pattern runs to the next comma or space outside brackets. A stray bracket stays in it, to be refused.
	nodePattern = lazyRegexp(`(?:\[[^\[\]]*\]|[^,\s])+`)
	numberGroup = lazyRegexp(`\[([^\[\]]*)\]`)
	numberSpan  = lazyRegexp(`^(\d{1,18})(?:-(\d{1,18}))?$`)
	taskRun     = lazyRegexp(`^(\d+)(?:\(x(\d+)\))?$`)
)

// A pattern is texts with a group of numbers between each and the next.
type pattern struct {
	texts  []string
	groups [][]span
}

// A span of numbers is padded to the width of its first.
type span struct{ first, last, width int }

func expandNodes(nodeList string) (names []string, err error) {
	for _, text := range nodePattern().FindAllString(nodeList, MaxHosts+1) {
		p, size, err := parsePattern(text)
		if err != nil {
			return nil, err
		}
		if len(names)+size > MaxHosts {
			return nil, fmt.Errorf("there are more than the limit of %d hosts", MaxHosts)
		}
		names = append(names, p.expand()...)
	}
	return names, nil
}

// parsePattern returns a pattern and how many names it stands for. It stops counting above MaxHosts.
func parsePattern(text string) (p pattern, size int, err error) {
	p.texts, size = numberGroup().Split(text, -1), 1
	groups := numberGroup().FindAllStringSubmatch(text, -1)
	if len(strings.Join(p.texts, ""))+len(groups) > maxName {
		return p, 0, fmt.Errorf("a name is longer than %d characters", maxName)
	}
	for _, group := range groups {
		var spans []span
		numbers := 0
		for word := range strings.SplitSeq(group[1], ",") {
			ends := numberSpan().FindStringSubmatch(word)
			if ends == nil {
				return p, 0, fmt.Errorf("%.80q is not a number or a range", word)
			}
			first, _ := strconv.Atoi(ends[1])
			last, _ := strconv.Atoi(cmp.Or(ends[2], ends[1]))
			if last < first {
				return p, 0, fmt.Errorf("the range %s runs backwards", word)
			}
			spans = append(spans, span{first, last, len(ends[1])})
			numbers = min(numbers+last-first+1, MaxHosts+1)
		}
		p.groups = append(p.groups, spans)
		size = min(size*numbers, MaxHosts+1)
	}
	return p, size, nil
}

// expand keeps scontrol's order: the last group varies fastest, then the first, the second and so on.
func (p pattern) expand() []string {
	names := p.texts[:1]
	for g, spans := range p.groups {
		var endings []string
		for _, s := range spans {
			for n := s.first; n <= s.last; n++ {
				endings = append(endings, fmt.Sprintf("%0*d%s", s.width, n, p.texts[g+1]))
			}
		}
		longer := make([]string, len(names)*len(endings))
		for i := range longer {
			if g == len(p.groups)-1 {
				longer[i] = names[i/len(endings)] + endings[i%len(endings)]
			} else {
				longer[i] = names[i%len(names)] + endings[i/len(names)]
			}
		}
		names = longer
	}
	return names
}

func expandTasks(tasksPerNode string, nodes int) (slots []int, err error) {
	if tasksPerNode == "" {
		return make([]int, nodes), nil
	}
	total := 0
	for word := range strings.SplitSeq(tasksPerNode, ",") {
		run := taskRun().FindStringSubmatch(strings.TrimSpace(word))
		if run == nil {
			return nil, fmt.Errorf("%.80q is not like 2 or 2(x3)", word)
		}
		tasks, err := count(run[1])
		if err != nil {
			return nil, err
		}
		times, err := count(cmp.Or(run[2], "1"))
		if err != nil {
			return nil, err
		}
		for total += times; len(slots) < min(total, nodes); {
			slots = append(slots, tasks)
		}
	}
	if total != nodes {
		return nil, fmt.Errorf("that is for %d nodes, but the node list has %d", total, nodes)
	}
	return slots, nil
}
