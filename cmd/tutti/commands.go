package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/tutti-mpi/tutti/internal/launch"
	"github.com/tutti-mpi/tutti/internal/launch/cli"
)

// commands runs the subcommands that the program has under the name tutti.
func commands(args []string) (status int) {
	root := &cobra.Command{
		Use:           "tutti",
		Short:         "Tutti runs MPI programs",
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetVersionTemplate("{{.Version}}\n")
	runCommand := &cobra.Command{
		Use:                "run",
		Short:              "Run an MPI job (the same as mpirun and mpiexec)",
		DisableFlagParsing: true, // mpirun has a grammar of its own
		Run:                func(_ *cobra.Command, args []string) { status = run("tutti run", args) },
	}
	runCommand.SetHelpFunc(func(*cobra.Command, []string) { fmt.Print(cli.Help("tutti run")) })
	benchCommand := &cobra.Command{
		Use:                "bench",
		Short:              "Measure a cluster, and say whether it is healthy",
		DisableFlagParsing: true,
		RunE:               func(_ *cobra.Command, args []string) error { return bench(args) },
	}
	benchCommand.SetHelpFunc(func(*cobra.Command, []string) { status = launch.Report(bench([]string{"--help"})) })
	reportCommand := &cobra.Command{
		Use:                "report",
		Short:              "Show a profile from mpirun --profile, or compare two",
		DisableFlagParsing: true,
		RunE:               func(_ *cobra.Command, args []string) error { return execTool("report", args...) },
	}
	reportCommand.SetHelpFunc(func(*cobra.Command, []string) { status = launch.Report(execTool("report", "--help")) })
	root.AddCommand(runCommand, benchCommand, reportCommand, &cobra.Command{
		Use:   "info",
		Short: "Show this installation, this machine and the settings in force",
		Args:  cobra.NoArgs,
		RunE:  func(*cobra.Command, []string) error { return info() },
	}, &cobra.Command{
		Use:   "version",
		Short: "Print Tutti's version",
		Args:  cobra.NoArgs,
		Run:   func(*cobra.Command, []string) { fmt.Println(version()) },
	})
	root.SetArgs(args)
	if err := root.Execute(); err != nil {
		return launch.Report(err)
	}
	return status
}
