package layout

import (
	"testing"

	"github.com/tutti-mpi/tutti/internal/rt/sys"
)

func TestPartsFollowOneAnother(t *testing.T) {
	for _, ranks := range []int{1, 2, 3, 64, 65, MaxNodeRanks} {
		ring := RingFor(ranks)
		for name, fits := range map[string]bool{
			"control blocks": NodeHeaderSize+ranks*RankBlockSize <= WaitRecordsOffset(ranks),
			"wait records":   WaitRecordsOffset(ranks)+ranks*WaitRecordSize <= CancelFlagsOffset(ranks, 0),
			"cancel flags":   CancelFlagsOffset(ranks, ranks-1)+CancelFlagsSize <= ControlSize(ranks),
			"rings":          ring.PairOffset(ranks-1, ranks-1)+2*ring.Size() <= RingsSize(ranks),
			"sync slots":     ranks*SyncSlotsSize <= SegmentOffset(ranks, 0),
			"alignment":      (ControlSize(ranks)|RingsSize(ranks)|RowSize(ranks))%sys.MaxPageSize == 0,
		} {
			if !fits {
				t.Errorf("%d ranks: %s", ranks, name)
			}
		}
	}
}
