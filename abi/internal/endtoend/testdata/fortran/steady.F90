! Repeats calls of each kind until none has crossed cgo or allocated for a thousand steps. BINDING chooses the binding.
#if BINDING == 2008
#define HANDLE(kind) type(kind)
#define STATUS type(MPI_Status) :: status
#else
#define HANDLE(kind) integer
#define STATUS integer :: status(MPI_STATUS_SIZE)
#endif
program steady
  use iso_c_binding
#if BINDING == 2008
  use mpi_f08
#elif BINDING == 90
  use mpi
#endif
  implicit none
#if BINDING == 77
  include 'mpif.h'
#endif
  interface
    integer(c_long) function slow_calls() bind(c)
      import
    end function
  end interface
  HANDLE(MPI_Comm) :: ring
  HANDLE(MPI_Request) :: r(2)
  HANDLE(MPI_Message) :: message
  STATUS
  integer :: e, rank, size, previous, next, step, since, n, at, key, which(2), coords(1), room(1000), packed(10)
  integer, asynchronous :: out(4), in(4)
  integer(MPI_ADDRESS_KIND) :: value, lb, extent
  integer(c_long) :: before
  logical :: flag, reached(1), all_reached(1)
  character(MPI_MAX_OBJECT_NAME) :: name

  call MPI_Init(e)
  call MPI_Comm_size(MPI_COMM_WORLD, size, e)
  call MPI_Cart_create(MPI_COMM_WORLD, 1, [size], [.true.], .false., ring, e)
  call MPI_Buffer_attach(room, 4000, e)
  value = 42
  call MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, MPI_COMM_NULL_DELETE_FN, key, value, e)
  call MPI_Comm_set_attr(ring, key, value, e)
  since = 0
  reached = .false.
  do step = 1, 40000
    before = slow_calls()
    call queries()
    call transfers()
    call MPI_Iallreduce(out, in, 4, MPI_INTEGER, MPI_SUM, ring, r(1), e)
    call MPI_Wait(r(1), status, e)
    if (slow_calls() /= before) since = step
    reached = reached .or. step - since >= 1000
    if (mod(step, 100) /= 0) cycle
    call MPI_Allreduce(reached, all_reached, 1, MPI_LOGICAL, MPI_LAND, MPI_COMM_WORLD, e)
    if (all_reached(1)) exit
  end do
  if (.not. reached(1)) error stop 'the calls never became steady'
  call MPI_Finalize(e)
  print '(a, i0)', 'ok ', rank

contains

  subroutine queries()
    call MPI_Comm_rank(ring, rank, e)
    call MPI_Cart_shift(ring, 0, 1, previous, next, e)
    call MPI_Cart_coords(ring, next, 1, coords, e)
    if (coords(1) /= mod(rank + 1, size)) error stop 'MPI_Cart_coords'
    call MPI_Comm_get_attr(ring, key, value, flag, e)
    if (.not. flag .or. value /= 42) error stop 'MPI_Comm_get_attr'
    call MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, value, flag, e)
    if (.not. flag .or. value < 32767) error stop 'MPI_TAG_UB'
#if BINDING != 2008
    call MPI_Attr_get(ring, key, n, flag, e)
    if (.not. flag .or. n /= 42) error stop 'MPI_Attr_get'
#endif
    call MPI_Type_get_extent(MPI_INTEGER, lb, extent, e)
    call MPI_Type_get_name(MPI_INTEGER, name, n, e)
    if (name /= 'MPI_INTEGER') error stop 'MPI_Type_get_name'
  end subroutine

  subroutine transfers()
    out = step + rank
    at = 0
    call MPI_Pack(out, 4, MPI_INTEGER, packed, 40, at, ring, e)
    call MPI_Bsend(packed, at, MPI_PACKED, next, 0, ring, e)
    call MPI_Mprobe(previous, 0, ring, message, status, e)
    call MPI_Get_count(status, MPI_INTEGER, n, e)
    call MPI_Mrecv(in, n, MPI_INTEGER, message, status, e)
    if (any(in /= step + previous)) error stop 'MPI_Mrecv'
    call MPI_Recv_init(in, 4, MPI_INTEGER, previous, 0, ring, r(1), e)
    call MPI_Start(r(1), e)
    call MPI_Issend(out, 4, MPI_INTEGER, next, 0, ring, r(2), e)
    call MPI_Waitany(2, r, n, status, e)
    call MPI_Waitsome(2, r, n, which, MPI_STATUSES_IGNORE, e)
    call MPI_Request_free(r(1), e)
  end subroutine
end program
