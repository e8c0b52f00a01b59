package endtoend

import (
	"os"
	"strings"
	"testing"

	"github.com/tutti-mpi/tutti/internal/profile"
)

func TestWrapperThatClosesDescriptors(t *testing.T) {
	const (
		closes = "import subprocess, sys; subprocess.run(sys.argv[1:], check=True)"
		reuses = "import os, socket, sys; a, b = socket.socketpair(); b.set_inheritable(True); " +
			"os.dup2(a.fileno(), int(os.environ['PMI_FD'])); os.execv(sys.argv[1], sys.argv[1:])"
	)
	python, program, file := testTool(t, "conda/bin/python"), compile(t, "children.c"), t.TempDir()+"/profile"
	for _, wrapper := range []string{closes, reuses} {
		allFinish(2)(t, mpirunWith(nil, "-n", "2", python, "-c", wrapper, program, mpirun))
		allFinish(2)(t, mpirunWith(nil, "-n", "2", "--profile", file, python, "-c", wrapper, compile(t, "spawns.c"), "generations"))
		if p, err := profile.Read(file, 1<<30); err != nil || len(p.Sites) == 0 {
			t.Errorf("%+v, %v", p, err)
		}
	}
}

func TestAnotherUserCannotReattach(t *testing.T) {
	if os.Geteuid() != 0 {
		missing(t, "only root can change its user")
	}
	const asks = `import os, socket
address, secret = os.environ['TUTTI_INTERNAL_AGENT'].split()[:2]
for user in 0, 65534:
    s = socket.socket(socket.AF_UNIX)
    os.seteuid(user)
    s.connect('\0' + address[1:])
    try:
        s.sendall(f'cmd=attach rank=0 secret={secret}\n'.encode())
        print(user, b'rc=0' in s.recv(100))
    except OSError:
        print(user, False)`
	if r := mpirunWith(nil, "-n", "1", testTool(t, "conda/bin/python"), "-c", asks); !strings.Contains(r.stdout, "0 True\n65534 False\n") {
		t.Error(r)
	}
}
