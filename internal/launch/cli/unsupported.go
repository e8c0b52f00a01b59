package cli

// These are the other MPIs' options that have no effect here.

func redundantOptions() []Option {
	return []Option{
		row("oversubscribe", "", "ranks may always outnumber slots", nil),
		row("allow-run-as-root", "", "root may always run a job", nil),
		row("noprefix no-app-prefix", "", "Tutti never changes a rank's PATH", nil),
		row("gpu-support", "SWITCH", "CUDA memory works once the program has loaded the driver", nil),
	}
}

func ignoredOptions() []Option {
	const (
		noReport = "Tutti has no such report"
		noDaemon = "it concerns the other MPI's own launcher"
	)
	return []Option{
		row("v verbose d debug-devel debug-daemons debug-daemons-file leave-session-attached show-progress", "", noReport, nil),
		row("display-topo display-comm display-comm-finalize output-proctable print-all-exitcodes", "", noReport, nil),
		row("get-stack-traces report-state-on-timeout", "", "a timeout always shows where the ranks are, and so does tutti stacks", nil),
		row("enable-x disable-x", "", "Tutti never forwards X", nil),
		row("do-not-resolve hetero-nodes hybrid-hosts novm use-regexp no-ready-msg pmi-port", "", noDaemon, nil),
		row("enable-hostname-propagation disable-hostname-propagation", "", noDaemon, nil),
		row("demux topolib localhost personality cartofile cf", "NAME", noDaemon, nil),
		row("prefix pmix-prefix app-pmix-prefix", "DIR", "Tutti has the same path on every host", nil),
		row("pmixmca gpmixmca", "NAME VALUE", "Tutti has no such setting", nil),
		row("tmpdir", "DIR", "the launcher makes no temporary files", nil),
		row("spawn-timeout", "TIME", "--silence limits the wait for a host", nil),
		row("stream-buffering", "MODE", "ranks' output shows a line at a time", nil),
		row("membind", "POLICY", "to place memory, run the program under numactl", nil),
	}
}

func refusedOptions() []Option {
	const (
		useNames = "give the jobs one folder for their published names, with --names"
		restart  = "Tutti restarts no rank; with --with-ft ulfm the others go on, and can spawn a new one"
		debug    = "start one rank under gdb with --gdb RANK, or have a parallel debugger start mpirun"
		noDVM    = "there are no lasting daemons, so run mpirun for each job"
		useFiles = "write each rank's output to a file, with -outfile-pattern out.%r"
	)
	return []Option{
		row("add-host add-hostfile", "HOSTS", "name all the hosts with --host or --hostfile", nil),
		row("rmk", "NAME", "list the hosts with --hostfile", nil).choices("user", "slurm", "pbs", "lsf", "sge"),
		row("order-nodes max-vm-size arch", "VALUE", "list the hosts to use, in order, with --host or --hostfile", nil),
		row("rankmap", "MAP", "give each rank's host with --rankfile", nil),
		row("soft", "COUNTS", "give one number of ranks with -n, or none for a rank in each slot", nil),
		row("file", "FILE", "list the programs with --app", nil),
		row("tune am amca", "FILE", "give each parameter with --mca, or as an OMPI_MCA_ variable", nil),
		row("gpus-per-proc gpu-subdevs-per-proc", "N", "set CUDA_VISIBLE_DEVICES from MPI_LOCALRANKID in a wrapper script", nil),
		row("launch-agent", "COMMAND", "--ssh names what runs a command on another host", nil),
		row("preload-binary s", "", "copy the program to each host, or use a shared file system", nil),
		row("preload-files", "FILES", "copy the files to each host, or use a shared file system", nil),
		row("set-cwd-to-session-dir", "", "make a folder, and name it with -wdir", nil),
		row("index-argv-by-rank", "", "read the rank from PMI_RANK or OMPI_COMM_WORLD_RANK", nil),
		row("pset", "NAME", "split MPI_COMM_WORLD by its attribute MPI_APPNUM", nil),
		row("forward-signals", "LIST", "use SIGUSR1 or SIGUSR2, which always reach the ranks", nil).choices("SIGUSR1", "SIGUSR2", "SIGUSR1,SIGUSR2"),
		row("report-child-jobs-separately", "", "a spawned job's failure is the whole job's, so have it exit with 0", nil),
		row("xml", "", "use --tag-output, or "+useFiles, nil),
		row("xml-file xterm output-from", "VALUE", useFiles, nil),
		row("nameserver ompi-server report-uri", "ADDRESS", useNames, nil),
		row("continuous", "", restart, nil),
		row("max-restarts", "VALUE", restart, nil).choices("no", "false", "0"),
		row("debug tv stop-on-exec stop-in-init stop-in-app", "", debug, nil),
		row("debugger", "COMMAND", debug, nil),
		row("dvm system-server terminate set-sid daemonize", "", noDVM, nil),
		row("hnp keepalive singleton report-events", "VALUE", noDVM, nil),
	}
}
