! Windows through mpi_f08, with sections that have gaps.
program windows
  use mpi_f08
  implicit none
  type pair
    integer :: x, y
  end type
  type(MPI_Win) :: win
  type(MPI_Request) :: request
  integer, asynchronous :: part(4), spaced(8)
  type(pair), asynchronous :: pairs(4)
  integer(MPI_ADDRESS_KIND) :: value, zero = 0
  integer :: rank, ranks, next, i
  logical :: found

  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks)
  next = mod(rank + 1, ranks)
  call MPI_Win_create(part, 16_MPI_ADDRESS_KIND, 4, MPI_INFO_NULL, MPI_COMM_WORLD, win)
  call MPI_Win_get_attr(win, MPI_WIN_SIZE, value, found)
  if (.not. found .or. value /= 16) error stop 'size'

  spaced = [(i, i = 1, 8)]
  pairs = pair(0, 0)
  call MPI_Win_fence(0, win)
  call MPI_Put(spaced(1:8:2), 4, MPI_INTEGER, next, zero, 4, MPI_INTEGER, win)
  call MPI_Win_fence(0, win)
  call MPI_Get(pairs(:)%y, 4, MPI_INTEGER, next, zero, 4, MPI_INTEGER, win)
  call MPI_Win_fence(0, win)
  if (any(part /= [1, 3, 5, 7]) .or. any(pairs%y /= part) .or. any(pairs%x /= 0)) error stop 'fence'

  call MPI_Win_lock(MPI_LOCK_SHARED, next, 0, win)
  call MPI_Rget(spaced(2:8:2), 4, MPI_INTEGER, next, zero, 4, MPI_INTEGER, win, request)
  call MPI_Wait(request, MPI_STATUS_IGNORE)
  if (any(spaced /= [1, 1, 3, 3, 5, 5, 7, 7])) error stop 'request'
  call MPI_Win_unlock(next, win)
  call MPI_Win_free(win)
  call MPI_Finalize()
  print '(a, i0)', 'ok ', rank
end program
