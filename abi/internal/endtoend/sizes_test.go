package endtoend

import "testing"

func TestDeeplyNestedDatatypes(t *testing.T) {
	program := compile(t, "nesting.c")
	for name, flags := range map[string][]string{"shm": nil, "tcp": overTCP, "check": {"--check"}} {
		t.Run(name, func(t *testing.T) { allFinish(2)(t, mpirunWith(flags, "-n", "2", program)) })
	}
}

func TestVeryManyObjects(t *testing.T) { job(t, 2, compile(t, "many.c")) }
