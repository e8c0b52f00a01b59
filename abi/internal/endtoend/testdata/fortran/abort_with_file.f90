! MPI_Abort with a line in a unit's buffer. The argument names the file.
program abort_with_file
  use mpi_f08
  character(4096) :: path
  call get_command_argument(1, path)
  call MPI_Init()
  open (10, file=path)
  write (10, '(a)') 'last words'
  call MPI_Abort(MPI_COMM_WORLD, 3)
end program
