! Output without a flush.
program output
  use mpi_f08
  call MPI_Init()
  print '(a)', 'last words'
  call kill(getpid(), 9)
end program
