package engine

import "golang.org/x/sys/unix"

// Rows of collective segments take at most one part in rowsShare of ulimit -v. A communicator without one uses messages.
const rowsShare = 8

// findData sets where the node's data lies, and how many rows of collective segments this rank may offer.
func (n *node) findData(c Config) {
	n.decisionsAt = c.Offset + decisionsStart(n.ranks)
	n.data = dataFiles{fds: c.DataFiles, each: c.DataFileSize}
	if len(c.DataFiles) == 0 {
		n.data = dataFiles{fds: []int{c.FD}, start: c.Offset + ControlSize(n.ranks), each: DataSize(n.ranks)}
	}
	inFiles := uint64(len(n.data.fds)*n.data.each - RingsSize(n.ranks))
	n.usableRows = min(int(min(inFiles, softLimit(unix.RLIMIT_AS)/rowsShare))/rowSize(n.ranks), shelfRows)
}
