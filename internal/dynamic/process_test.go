package dynamic

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tutti-mpi/tutti/internal/core"
	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/settings"
)

// openWorld returns the ranks of a new local job, which is halted if it is still going at the deadline.
func openWorld(t *testing.T, size int, values settings.Values) (sessions []*core.Session) {
	job, err := core.OpenLocal(size, values)
	if err != nil {
		t.Fatal(err)
	}
	for _, p := range job {
		Attach(p)
		timer := time.AfterFunc(deadline, func() { p.Halt(errors.New("stuck at the deadline")) })
		t.Cleanup(func() {
			timer.Stop()
			p.Close()
		})
		sessions = append(sessions, p.NewWorld())
	}
	return sessions
}

// connectWorlds connects a world of two ranks with one of three, and calls body on each rank with the outcome.
func connectWorlds(t *testing.T, clientSettings settings.Values, body func(inter *core.Comm, err error) error) {
	servers, clients := openWorld(t, 2, hostWithID(1).settings), openWorld(t, 3, clientSettings)
	name, err := Of(servers[1].World.Process()).OpenPort()
	if err != nil {
		t.Fatal(err)
	}
	var ranks sync.WaitGroup
	for i, s := range slices.Concat(servers, clients) {
		ranks.Go(func() {
			connect := Of(s.World.Process()).Connect
			if i < len(servers) {
				connect = Of(s.World.Process()).Accept
			}
			if err := cmp.Or(body(connect(s.World, name, "", 1, 0)), s.Finalize(0)); err != nil {
				t.Errorf("process %d: %v", i, err)
			}
		})
	}
	ranks.Wait()
}

func TestWorldsConnectAndMerge(t *testing.T) {
	connectWorlds(t, hostWithID(1).settings, func(inter *core.Comm, err error) error {
		if err != nil {
			return err
		}
		merged, err := inter.Merge(inter.Size() == 3, 0)
		if err != nil {
			return err
		}
		last, err := bcastNumber(merged, 10*inter.Size()+inter.Rank, 4, 0)
		if last != 32 || !merged.Mixed() {
			t.Errorf("the last rank is %d, want 32; mixed is %v", last, merged.Mixed())
		}
		merged.Release()
		inter.Release()
		return cmp.Or(err, merged.Disconnect(0), inter.Disconnect(0))
	})
}

func TestEveryRankLearnsThatTheSettingsDiffer(t *testing.T) {
	values := hostWithID(1).settings
	values.Tuning = !values.Tuning
	connectWorlds(t, values, func(_ *core.Comm, err error) error {
		if fault.ClassOf(err) != fault.Port || !strings.Contains(err.Error(), "give both the same") {
			t.Errorf("got %v", err)
		}
		return nil
	})
}

func TestNamesLastUntilTheirPortsClose(t *testing.T) {
	for _, folder := range []string{"", t.TempDir()} {
		values := hostWithID(1).settings
		values.Names = folder
		session := openWorld(t, 1, values)[0]
		d := Of(session.World.Process())
		name, err := d.OpenPort()
		if err := cmp.Or(err, d.Publish("a/b = c", name)); err != nil {
			t.Fatal(err)
		}
		if err := d.Unpublish("a/b = c", "another port"); fault.ClassOf(err) != fault.Service {
			t.Errorf("unpublishing with another port: %v", err)
		}
		if found, err := d.Lookup("a/b = c"); found != name {
			t.Errorf("found %q, %v", found, err)
		}
		if err := session.Finalize(0); err != nil {
			t.Fatal(err)
		}
		if _, err := d.Lookup("a/b = c"); fault.ClassOf(err) != fault.Name {
			t.Errorf("looking up after finalize: %v", err)
		}
	}
}
