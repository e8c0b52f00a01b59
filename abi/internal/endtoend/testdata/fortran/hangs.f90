! Each rank is stuck in a call through a different one of the three Fortran interfaces.
subroutine by_header()
  include 'mpif.h'
  integer :: word, ierror
  call MPI_Recv(word, 1, MPI_INTEGER, 1, 7, MPI_COMM_WORLD, MPI_STATUS_IGNORE, ierror) ! @header
end subroutine

subroutine by_module()
  use mpi
  integer :: copy, ierror
  call MPI_Comm_dup(MPI_COMM_WORLD, copy, ierror) ! @module
end subroutine

program hangs
  use mpi_f08
  integer :: rank, words(8)
  type(MPI_Request) :: request
  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  if (rank == 0) call by_header()
  if (rank == 1) call by_module()
  call MPI_Irecv(words(::2), 4, MPI_INTEGER, 0, 7, MPI_COMM_WORLD, request) ! @irecv
  call MPI_Wait(request, MPI_STATUS_IGNORE) ! @wait
  call MPI_Finalize()
end program
