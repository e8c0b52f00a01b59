package direct

import (
	"sync"

	"github.com/tutti-mpi/tutti/abi/internal/handle"
	"github.com/tutti-mpi/tutti/internal/dynamic"
)

var asking sync.Mutex

// ask gets the attribute's value from the launcher.
func (a *launcherAttribute) ask() (err error) {
	asking.Lock()
	defer asking.Unlock()
	switch p := handle.Process.Load(); {
	case a.known.Load():
		return nil
	case a == &appNum:
		a.Word, err = p.Launcher.AppNum()
	default:
		a.Word = dynamic.Of(p).UniverseSize()
	}
	a.Language = handle.FortranOld
	a.known.Store(err == nil)
	return err
}
