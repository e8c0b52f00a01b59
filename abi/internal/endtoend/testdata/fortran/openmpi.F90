! What the library converts for a program that was built for Open MPI: handles, arrays of them, statuses,
! sentinels, and the arguments of callbacks. BINDING chooses the binding.
#if BINDING == 2008
#define HANDLE(kind) type(kind)
#define STATUS(name) type(MPI_Status) :: name
#define STATUSES(name, n) type(MPI_Status) :: name(n)
#define FIELD(status, field) status%field
#define ELEMENT(statuses, i, field) statuses(i)%field
#else
#define HANDLE(kind) integer
#define STATUS(name) integer :: name(MPI_STATUS_SIZE)
#define STATUSES(name, n) integer :: name(MPI_STATUS_SIZE, n)
#define FIELD(status, field) status(field)
#define ELEMENT(statuses, i, field) statuses(field, i)
#endif
module callbacks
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
  integer :: raised = 0
contains
  subroutine add(in, inout, n, datatype)
    type(c_ptr), value :: in, inout
    integer :: n
    HANDLE(MPI_Datatype) :: datatype
    integer, pointer :: a, b
    call c_f_pointer(in, a)
    call c_f_pointer(inout, b)
    if (datatype == MPI_INTEGER .and. n == 1) b = a + b
  end subroutine

  subroutine on_error(comm, code)
    HANDLE(MPI_Comm) :: comm
    integer :: code
    if (comm == MPI_COMM_SELF) raised = code
  end subroutine

  subroutine forget(comm, key, value, state, e)
    HANDLE(MPI_Comm) :: comm
    integer :: key, e
    integer(MPI_ADDRESS_KIND) :: value, state
    e = MPI_SUCCESS
    if (comm == MPI_COMM_SELF .and. value + state == 12 .and. raised == 0) e = MPI_ERR_ROOT
  end subroutine

  subroutine query(state, status, e)
    integer(MPI_ADDRESS_KIND) :: state
    STATUS(status)
    integer :: e
    FIELD(status, MPI_SOURCE) = MPI_PROC_NULL
    call MPI_Status_set_elements(status, MPI_INTEGER, int(state), e)
  end subroutine

  subroutine release(state, e)
    integer(MPI_ADDRESS_KIND) :: state
    integer :: e
    e = MPI_SUCCESS
  end subroutine

  subroutine cancel(state, complete, e)
    integer(MPI_ADDRESS_KIND) :: state
    logical :: complete
    integer :: e
    e = MPI_SUCCESS
  end subroutine
end module

program built_for_openmpi
  use callbacks
  implicit none
  integer, parameter :: many = 600
  HANDLE(MPI_Comm) :: ring
  HANDLE(MPI_Request) :: requests(many)
  HANDLE(MPI_Datatype) :: types(3), pair
  HANDLE(MPI_Op) :: op
  HANDLE(MPI_Errhandler) :: handler
  HANDLE(MPI_Win) :: win
  STATUS(status)
  STATUSES(statuses, many)
  character(len=MPI_MAX_LIBRARY_VERSION_STRING) :: version
  integer(MPI_ADDRESS_KIND) :: value, places(2), state = 5
  integer, asynchronous :: got(many)
  integer :: e, rank, n, i, key, three(3)
  logical :: found

  call MPI_Init(e)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, e)
  call MPI_Comm_size(MPI_COMM_WORLD, n, e)
  call MPI_Get_library_version(version, i, e)
  if (version(:5) /= 'Tutti' .or. n /= 3) stop 1

  call MPI_Op_create(add, .true., op, e)
  i = rank + 1
  call MPI_Allreduce(MPI_IN_PLACE, i, 1, MPI_INTEGER, op, MPI_COMM_WORLD, e)
  call MPI_Op_free(op, e)
  if (i /= 6 .or. op /= MPI_OP_NULL) stop 2

  do i = 1, many
    call MPI_Irecv(got(i), 1, MPI_INTEGER, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_SELF, requests(i), e)
    call MPI_Send(i, 1, MPI_INTEGER, 0, i, MPI_COMM_SELF, e)
  end do
  call MPI_Waitall(many, requests, statuses, e)
  if (got(many) /= many .or. ELEMENT(statuses, many, MPI_TAG) /= many .or. requests(many) /= MPI_REQUEST_NULL) stop 3
  call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, e)

  types = MPI_INTEGER
  got(:3) = rank
  call MPI_Alltoallw(MPI_IN_PLACE, [0], [0], types(:1), got, [1, 1, 1], [0, 4, 8], types, MPI_COMM_WORLD, e)
  if (any(got(:3) /= [0, 1, 2])) stop 4
  call MPI_Cart_create(MPI_COMM_WORLD, 1, [n], [.true.], .false., ring, e)
  places = [0, 4]
  three = rank
  call MPI_Neighbor_alltoallw(three, [1, 1], places, types, got, [1, 1], places, types, ring, e)
  if (any(got(:2) /= mod([rank + 2, rank + 1], n))) stop 5
  call MPI_Type_create_struct(2, [1, 1], places, [MPI_REAL, MPI_LOGICAL], pair, e)
  call MPI_Type_get_contents(pair, 3, 2, 3, three, places, types, e)
  if (types(1) /= MPI_REAL .or. types(2) /= MPI_LOGICAL .or. types(3) /= MPI_INTEGER) stop 6

  call MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_IO, value, found, e)
  if (.not. found .or. value /= MPI_ANY_SOURCE) stop 7
  call MPI_Win_create(got, 4_MPI_ADDRESS_KIND, 4, MPI_INFO_NULL, MPI_COMM_WORLD, win, e)
  call MPI_Win_fence(MPI_MODE_NOPRECEDE + MPI_MODE_NOSUCCEED, win, e)
  call MPI_Win_get_attr(win, MPI_WIN_MODEL, value, found, e)
  call MPI_Win_free(win, e)
  if (.not. found .or. value /= MPI_WIN_UNIFIED) stop 8

  call MPI_Grequest_start(query, release, cancel, state, requests(1), e)
  call MPI_Grequest_complete(requests(1), e)
  call MPI_Wait(requests(1), status, e)
  call MPI_Get_count(status, MPI_BYTE, i, e)
  if (i /= 20 .or. FIELD(status, MPI_SOURCE) /= MPI_PROC_NULL) stop 9

  call MPI_Comm_create_errhandler(on_error, handler, e)
  call MPI_Comm_set_errhandler(MPI_COMM_SELF, handler, e)
  call MPI_Comm_create_keyval(MPI_COMM_DUP_FN, forget, key, state, e)
  call MPI_Comm_set_attr(MPI_COMM_SELF, key, 7_MPI_ADDRESS_KIND, e)
  call MPI_Comm_dup(MPI_COMM_SELF, ring, e)
  call MPI_Comm_get_attr(ring, key, value, found, e)
  call MPI_Comm_delete_attr(MPI_COMM_SELF, key, e)
  if (.not. found .or. value /= 7 .or. e /= MPI_ERR_ROOT .or. raised /= e) stop 10

  call MPI_Sizeof(places, i, e)
  if (i /= 8) stop 11
  call MPI_Finalize(e)
  print '(a, i0)', 'ok ', rank
end program
