! use mpi_f08, with array sections in blocking, non-blocking and persistent calls.
program with_f08
  use mpi_f08
  implicit none
  type :: particle
    real(8) :: mass
    integer :: id
  end type
  type(particle), target, asynchronous :: particles(4)
  character(len=4), asynchronous :: word
  integer, pointer :: ids(:)
  integer :: rank, n, i, round, class, ierror
  integer(MPI_COUNT_KIND) :: long = 3
  integer, asynchronous :: a(6, 4), b(12)
  type(MPI_Request) :: requests(3)
  logical :: yes, no, known
  type(MPI_Status) :: status
  type(MPI_Comm) :: duplicate

  call MPI_Init()
  call MPI_Comm_dup(MPI_COMM_WORLD, duplicate)
  call MPI_Comm_rank(duplicate, rank)
  call MPI_Comm_size(comm=duplicate, size=n)
  if (duplicate == MPI_COMM_WORLD .or. .not. duplicate /= MPI_COMM_NULL .or. .not. MPI_SUBARRAYS_SUPPORTED) stop 1

  a = reshape([(i, i = 1, 24)], [6, 4])
  call MPI_Allreduce(MPI_IN_PLACE, a(2:6:2, ::3), 6, MPI_INTEGER, MPI_SUM, duplicate)
  if (any(a(:, 4) /= [19, 20 * n, 21, 22 * n, 23, 24 * n]) .or. a(2, 2) /= 8) stop 2

  ! Two receives fill parts of sections that overlap.
  b = 0
  call MPI_Irecv(b(1::2), 1, MPI_INTEGER, rank, 1, duplicate, requests(1))
  call MPI_Irecv(b(3::2), long, MPI_INTEGER, rank, 2, duplicate, requests(2))
  call MPI_Issend(a(1, 4:2:-1), long, MPI_INTEGER, rank, 2, duplicate, requests(3))
  call MPI_Wait(requests(2), status)
  call MPI_Send(77, 1, MPI_INTEGER, rank, 1, duplicate)
  call MPI_Waitall(3, requests, MPI_STATUSES_IGNORE)
  if (any(b(:8) /= [77, 0, 19, 0, 13, 0, 7, 0]) .or. status%MPI_TAG /= 2) stop 3

  call MPI_Allreduce_init(a(1, :), b(1::3), 4, MPI_INTEGER, MPI_SUM, duplicate, MPI_INFO_NULL, requests(1))
  do round = 1, 3
    a(1, :) = round
    b = -1
    call MPI_Start(requests(1))
    call MPI_Wait(requests(1), MPI_STATUS_IGNORE)
    if (any(b(1::3) /= n * round) .or. any(b(2::3) /= -1)) stop 4
  end do
  call MPI_Request_free(requests(1))

  ! A partition is filled after the start, and read before the end.
  a = 0
  b = 0
  call MPI_Psend_init(a(1, :), 2, 2_MPI_COUNT_KIND, MPI_INTEGER, rank, 5, duplicate, MPI_INFO_NULL, requests(1))
  call MPI_Precv_init(b(1::3), 2, 2_MPI_COUNT_KIND, MPI_INTEGER, rank, 5, duplicate, MPI_INFO_NULL, requests(2))
  call MPI_Startall(2, requests)
  do i = 1, 0, -1
    a(1, 2 * i + 1:2 * i + 2) = 40 + i
    call MPI_Pready(i, requests(1))
    yes = .false.
    do while (.not. yes)
      call MPI_Parrived(requests(2), i, yes)
    end do
    if (any(b(6 * i + 1:6 * i + 4) /= [40 + i, 0, 0, 40 + i])) stop 8
  end do
  call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE)
  call MPI_Request_free(requests(1))
  call MPI_Request_free(requests(2))
  call MPI_Abi_get_fortran_booleans(4, yes, no, known)
  if (no .or. .not. (yes .and. known)) stop 9

  particles = [(particle(1.5d0, rank + i), i = 1, 4)]
  ids => particles%id
  call MPI_Bcast(ids, 4, MPI_INTEGER, n - 1, duplicate)
  if (any(particles%id /= [(n - 1 + i, i = 1, 4)]) .or. any(particles%mass /= 1.5d0)) stop 5
  call MPI_Irecv(particles(:)%id, 4, MPI_INTEGER, rank, 3, duplicate, requests(1))
  call MPI_Irecv(word, 4, MPI_CHARACTER, rank, 4, duplicate, requests(2))
  call MPI_Send([4, 3, 2, 1], 4, MPI_INTEGER, rank, 3, duplicate)
  call MPI_Isend('mesh', 4, MPI_CHARACTER, rank, 4, duplicate, requests(3))
  call MPI_Waitall(3, requests, MPI_STATUSES_IGNORE)
  if (any(particles%id /= [4, 3, 2, 1]) .or. any(particles%mass /= 1.5d0) .or. word /= 'mesh') stop 7

  call MPI_Comm_set_errhandler(duplicate, MPI_ERRORS_RETURN)
  call MPI_Send(b(::2), 1, MPI_INTEGER, n, 0, duplicate, ierror)
  call MPI_Error_class(ierror, class)
  if (class /= MPI_ERR_RANK) stop 6
  call MPI_Finalize()
  print '(a, i0)', 'ok ', rank
end program
