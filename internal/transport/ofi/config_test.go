package ofi

import (
	"testing"
	"testing/fstest"
)

func TestPresent(t *testing.T) {
	const port = "infiniband/mlx5_0/ports/"
	down, up := &fstest.MapFile{Data: []byte("1: DOWN\n")}, &fstest.MapFile{Data: []byte("4: ACTIVE\n")}
	for name, c := range map[string]struct {
		classes fstest.MapFS
		want    bool
	}{
		"Ethernet":    {fstest.MapFS{"net/eth0/mtu": {}}, false},
		"no cable":    {fstest.MapFS{port + "1/state": down}, false},
		"second port": {fstest.MapFS{port + "1/state": down, port + "2/state": up}, true},
		"Slingshot":   {fstest.MapFS{"cxi/cxi0/dev": {}}, true},
	} {
		if got := present(c.classes); got != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
