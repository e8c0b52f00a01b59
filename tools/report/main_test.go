package main

import (
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/tutti-mpi/tutti/internal/report/reporttest"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"report": main}) }

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir:      "testdata",
		Deadline: time.Now().Add(time.Minute),
		Setup: func(env *testscript.Env) error {
			if err := reporttest.Solver(4).Write(env.WorkDir + "/slow.json"); err != nil {
				return err
			}
			return reporttest.Quiet(4).Write(env.WorkDir + "/fast.json")
		},
	})
}
