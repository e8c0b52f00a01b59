package sim

import (
	"errors"
	"fmt"
	"slices"

	"github.com/tutti-mpi/tutti/internal/plan"
)

type postName struct {
	rank  int32
	round uint8
}

// post is one that has been made, or is waited for.
type post struct {
	made    bool
	cells   []cell
	news    news // what its rank knew then
	waiters []*rank
	readers map[int32]bool
}

// errUnposted makes a rank take its step again later.
var errUnposted = errors.New("not posted yet")

func (w *world) postOf(s plan.Span) *post {
	name := postName{s.From, s.Round}
	if w.posts[name] == nil {
		w.posts[name] = &post{readers: map[int32]bool{}}
	}
	return w.posts[name]
}

func (r *rank) post(s *plan.Step) error {
	from, err := r.readItems(s.Src)
	if err != nil {
		return err
	}
	p, end := r.postOf(s.Dst), s.Dst.First+s.Dst.Count
	if r.posted++; s.Dst.Buffer != plan.Posted || s.Src.Buffer == plan.Posted || s.Dst.From != r.id || p.made || r.posted > 2 ||
		int32(s.Dst.Round) >= r.plan.Rounds || end > r.plan.Widest*r.parts || int(r.plan.Segment*r.plan.Widest) > plan.PostLimit {
		return fmt.Errorf("%w: not a post that the plan has room for", ErrMalformed)
	}
	p.made, p.cells, p.news = true, make([]cell, end), r.known
	r.runnable, p.waiters = append(r.runnable, p.waiters...), nil
	r.sent.add(int(s.Dst.Count - s.Right.Count))
	err = move(view{r, s.Dst, p.cells[s.Dst.First:]}, from)
	clear(p.cells[s.Right.First:][:s.Right.Count])
	return err
}

// openPost returns a span of another rank's post.
func (r *rank) openPost(s plan.Span) (view, error) {
	if s.From < 0 || s.From >= r.size || s.From == r.id || r.Nodes != nil && r.Nodes[s.From] != r.Nodes[r.id] {
		return view{}, fmt.Errorf("%w: %+v is not from another rank of the node", ErrMalformed, s)
	}
	p := r.postOf(s)
	if !p.made {
		p.waiters = append(p.waiters, r)
		return view{}, errUnposted
	}
	if int(s.First+s.Count) > len(p.cells) {
		return view{}, fmt.Errorf("%w: %+v is outside the post", ErrMalformed, s)
	}
	if !p.readers[r.id] {
		p.readers[r.id] = true
		r.received.add(int(s.Count))
		r.known.hear(p.news)
		r.arriving.hear(p.news)
	}
	return view{r, s, p.cells[s.First:][:s.Count]}, nil
}

// checkPosts explains a rank that still waits for one, and holds the plans to what they claim.
func (w *world) checkPosts() error {
	for name, p := range w.posts {
		if len(p.waiters) > 0 {
			return fmt.Errorf("%w: rank %d waits for rank %d's post of round %d", ErrDeadlock, p.waiters[0].id, name.rank, name.round)
		}
	}
	for _, r := range w.ranks {
		first := w.ranks[0].plan
		if w.Nodes != nil {
			first = w.ranks[slices.Index(w.Nodes, w.Nodes[r.id])].plan
		}
		if p := r.plan; p.Rounds != first.Rounds || p.Widest != first.Widest || p.Meets != first.Meets || p.Segment != w.ranks[0].plan.Segment {
			return fmt.Errorf("%w: rank %d disagrees with others about posts or segments", ErrMalformed, r.id)
		}
		if r.plan.Meets {
			if err := r.checkHeardFromAll(); err != nil {
				return err
			}
		}
	}
	return nil
}
