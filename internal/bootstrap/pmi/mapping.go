package pmi

import (
	"fmt"
	"strconv"
	"strings"
)

// A mapping says which node each rank is on: "(vector,(0,2,4),(2,1,3))" is 4 ranks on each
// of the 2 nodes from node 0, then 3 on node 2. It repeats until every rank has a place.
const (
	mappingKey = "PMI_process_mapping"
	// Tutti's launcher cuts a mapping that is too long for a value into numbered parts.
	partKey = "tutti-mapping-"
)

// Mapping returns the values that tell ranks where they are, given the node of each.
func Mapping(nodes []int) map[string]string {
	var blocks []string
	for rest := nodes[:period(nodes)]; len(rest) > 0; {
		each, count := runOf(rest), 1
		for count*each < len(rest) && rest[count*each] == rest[0]+count && runOf(rest[count*each:]) == each {
			count++
		}
		blocks, rest = append(blocks, fmt.Sprintf("(%d,%d,%d)", rest[0], count, each)), rest[count*each:]
	}
	text := "(vector," + strings.Join(blocks, ",") + ")"
	if len(text) < MaxValue {
		return map[string]string{mappingKey: text}
	}
	values := map[string]string{}
	for text != "" {
		n := min(len(text), MaxValue-1)
		values[partKey+strconv.Itoa(len(values))], text = text[:n], text[n:]
	}
	return values
}

func runOf(nodes []int) int {
	n := 1
	for n < len(nodes) && nodes[n] == nodes[0] {
		n++
	}
	return n
}

// period returns how much of the list is enough: up to the first node's second turn, if all the rest repeats that.
func period(nodes []int) int {
	n := runOf(nodes)
	for n < len(nodes) && nodes[n] != nodes[0] {
		n++
	}
	for i := n; i < len(nodes); i++ {
		if nodes[i] != nodes[i-n] {
			return len(nodes)
		}
	}
	return n
}

// Nodes returns the node of each rank, or nil if the launcher does not say.
func (c *Client) Nodes() ([]int32, error) {
	text := c.greeting.Get("mapping")
	if text == "" {
		text, _ = c.Get(mappingKey) // a launcher that is lost fails the next request too
	}
	for part := 0; text == "" || part > 0 && !strings.HasSuffix(text, "))"); part++ {
		more, err := c.Get(partKey + strconv.Itoa(part))
		if err != nil || more == "" {
			return nil, nil
		}
		text += more
	}
	return parseMapping(text, c.Size)
}

func parseMapping(text string, size int) ([]int32, error) {
	bad := func() ([]int32, error) {
		return nil, fmt.Errorf("the launcher's %s is %.80q, which is not a list of (node,nodes,ranks)", mappingKey, text)
	}
	list, ok := strings.CutPrefix(text, "(vector,(")
	if list, whole := strings.CutSuffix(list, "))"); ok && whole {
		nodes := make([]int32, 0, size)
		for block := range strings.SplitSeq(list, "),(") {
			var n [3]int
			fields := strings.Split(block, ",")
			if len(fields) != len(n) {
				return bad()
			}
			for i, field := range fields {
				value, err := strconv.ParseUint(field, 10, 30)
				n[i] = int(value)
				if err != nil {
					return bad()
				}
			}
			for i := 0; i < n[1]*n[2] && len(nodes) < size; i++ {
				nodes = append(nodes, int32(n[0]+i/n[2]))
			}
		}
		for i := 0; len(nodes) > 0 && len(nodes) < size; i++ {
			nodes = append(nodes, nodes[i])
		}
		if len(nodes) == size {
			return nodes, nil
		}
	}
	return bad()
}
