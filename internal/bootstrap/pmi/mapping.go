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

// Mapping returns the keys and values that tell ranks their nodes, given the node of each rank.
func Mapping(nodes []int) map[string]string {
	var blocks []string
	for rest := nodes[:period(nodes)]; len(rest) > 0; {
		each, count := runLength(rest), 1
		for count*each < len(rest) && rest[count*each] == rest[0]+count && runLength(rest[count*each:]) == each {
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

// runLength returns how many ranks at the start of the list are on the same node.
func runLength(nodes []int) int {
	n := 1
	for n < len(nodes) && nodes[n] == nodes[0] {
		n++
	}
	return n
}

// period returns the length of a prefix that the rest of the list only repeats, or else the length of the list.
func period(nodes []int) int {
	n := runLength(nodes)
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
	return parseMapping(text, c.size)
}

func parseMapping(text string, size int) ([]int32, error) {
	malformed := fmt.Errorf("the launcher's %s is %.80q, which is not a list of (node,nodes,ranks)", mappingKey, text)
	list, starts := strings.CutPrefix(text, "(vector,(")
	list, ends := strings.CutSuffix(list, "))")
	if !starts || !ends {
		return nil, malformed
	}
	nodes := make([]int32, 0, size)
	for block := range strings.SplitSeq(list, "),(") {
		var first, count, ranksEach int
		_, err := fmt.Sscanf(block+")", "%d,%d,%d)", &first, &count, &ranksEach)
		if err != nil || min(first, count, ranksEach) < 0 || max(first, count, ranksEach) >= 1<<30 {
			return nil, malformed
		}
		for i := 0; i < count*ranksEach && len(nodes) < size; i++ {
			nodes = append(nodes, int32(first+i/ranksEach))
		}
	}
	if len(nodes) == 0 {
		return nil, malformed
	}
	for i := 0; len(nodes) < size; i++ {
		nodes = append(nodes, nodes[i])
	}
	return nodes, nil
}
