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

func expandNodes(nodeList string) (names []string, err error) {
	for _, pattern := range nodePattern().FindAllString(nodeList, MaxHosts+1) {
		more, err := expandPattern(pattern, MaxHosts-len(names))
		if err != nil {
			return nil, err
		}
		names = append(names, more...)
	}
	return names, nil
}

// expandPattern returns the names that a pattern stands for, unless they are more than room.
// It keeps scontrol's order: the last group of numbers varies fastest, then the first, the second and so on.
func expandPattern(pattern string, room int) ([]string, error) {
	texts, groups := numberGroup().Split(pattern, -1), numberGroup().FindAllStringSubmatch(pattern, -1)
	if len(strings.Join(texts, ""))+len(groups) > maxName {
		return nil, fmt.Errorf("a name is longer than %d characters", maxName)
	}
	if room == 0 {
		return nil, errTooManyHosts
	}
	names := texts[:1]
	for g, group := range groups {
		numbers, err := expandGroup(group[1], room/len(names))
		if err != nil {
			return nil, err
		}
		longer := make([]string, len(names)*len(numbers))
		for i := range longer {
			if g == len(groups)-1 {
				longer[i] = names[i/len(numbers)] + numbers[i%len(numbers)] + texts[g+1]
			} else {
				longer[i] = names[i%len(names)] + numbers[i/len(names)] + texts[g+1]
			}
		}
		names = longer
	}
	return names, nil
}

// expandGroup returns the numbers of a group such as "008-010,12", unless they are more than room. A range is padded to the width of its first.
func expandGroup(group string, room int) (numbers []string, err error) {
	for word := range strings.SplitSeq(group, ",") {
		ends := numberSpan().FindStringSubmatch(word)
		if ends == nil {
			return nil, fmt.Errorf("%.80q is not a number or a range", word)
		}
		first, _ := strconv.Atoi(ends[1])
		last, _ := strconv.Atoi(cmp.Or(ends[2], ends[1]))
		if last < first {
			return nil, fmt.Errorf("the range %s runs backwards", word)
		}
		if len(numbers)+last-first >= room {
			return nil, errTooManyHosts
		}
		for n := first; n <= last; n++ {
			numbers = append(numbers, fmt.Sprintf("%0*d", len(ends[1]), n))
		}
	}
	return numbers, nil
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
