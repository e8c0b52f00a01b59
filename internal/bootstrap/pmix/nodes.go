//go:build pmix && cgo

package pmix

import (
	"slices"
	"strconv"
	"strings"
)

// Nodes asks for the ranks of each node. It does not use the node number that PMIx has for each rank, since Slurm 22.05
// gives every rank that of the node that asks.
func (c *Client) Nodes() ([]int32, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	hosts, _ := getFact(wholeJob, "", nodeListKey) // what is missing leaves ranks without a node
	var ranksByNode []string
	for host := range strings.SplitSeq(hosts.text, ",") {
		ranks, _ := getFact(wholeJob, host, localPeersKey)
		ranksByNode = append(ranksByNode, ranks.text)
	}
	return nodesFrom(ranksByNode, c.size), nil
}

// nodesFrom returns the node of each rank, given the ranks of each node as a list such as "0,1,4". It returns nil unless
// each rank is in exactly one list.
func nodesFrom(ranksByNode []string, size int) []int32 {
	nodes := slices.Repeat([]int32{-1}, size)
	for node, ranks := range ranksByNode {
		for word := range strings.FieldsFuncSeq(ranks, func(r rune) bool { return r == ',' }) {
			rank, err := strconv.Atoi(word)
			if err != nil || rank < 0 || rank >= size || nodes[rank] >= 0 {
				return nil
			}
			nodes[rank] = int32(node)
		}
	}
	if slices.Contains(nodes, -1) {
		return nil
	}
	return nodes
}
