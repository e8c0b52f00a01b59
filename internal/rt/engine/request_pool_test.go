package engine

import "testing"

func TestRequestsKeepTheirNumbersAfterATrim(t *testing.T) {
	e := newJob(t, "ring").ranks[0].Engine
	requests := make([]*Request, 12*blockLength)
	for range 2 {
		for i := range requests {
			requests[i] = e.requests.get(Standard)
		}
		for _, r := range requests {
			if e.Request(r.ID()) != r {
				t.Fatalf("request %d is not found by its number", r.ID())
			}
			e.Free(r)
		}
		if p := &e.requests; p.blocks.Len-p.trimmed > 2*keptBlocks+1 || int(p.made) != len(requests)+1 {
			t.Errorf("%d requests have been made, and %d blocks are kept", p.made, p.blocks.Len-p.trimmed)
		}
	}
}
