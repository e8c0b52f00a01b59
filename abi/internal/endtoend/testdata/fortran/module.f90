! use mpi, with OpenMP threads, floating-point traps, and C in the same program.
program with_module
  use mpi
  use, intrinsic :: iso_c_binding
  implicit none
  interface
    integer(c_int) function in_c(comm, key, ignore) bind(c)
      import
      integer(c_int), value :: comm, key
      integer(c_int) :: ignore(*)
    end function
  end interface
  integer :: rank, n, ierr, provided, info, key, duplicate, grid, length, lanes(4), lane, total
  integer(MPI_ADDRESS_KIND) :: value, address
  integer, volatile :: sent, got
  character(len=20) :: text
  character(len=MPI_MAX_LIBRARY_VERSION_STRING) :: version
  logical :: flag, periodic(1)
  real :: big
  real, pointer :: memory(:)
  type(c_ptr) :: base
  external :: add_state

  call MPI_Init_thread(MPI_THREAD_MULTIPLE, provided, ierr)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, ierr)
  call MPI_Comm_size(MPI_COMM_WORLD, n, ierr)
  call MPI_Get_library_version(version, length, ierr)
  if (version(:5) /= 'Tutti' .or. length /= len_trim(version)) stop 1

  do lane = 1, 4
    call MPI_Comm_dup(MPI_COMM_WORLD, lanes(lane), ierr)
  end do
  !$omp parallel do num_threads(4) private(total, ierr)
  do lane = 1, 4
    call MPI_Allreduce(lane, total, 1, MPI_INTEGER, MPI_SUM, lanes(lane), ierr)
    if (total /= n * lane) stop 2
  end do
  big = huge(big) ! the sum overflows, inside the library
  call MPI_Allreduce(MPI_IN_PLACE, big, 1, MPI_REAL, MPI_SUM, MPI_COMM_WORLD, ierr)
  if (transfer(big, 0) /= int(z'7f800000')) stop 3

  call MPI_Info_create(info, ierr)
  call MPI_Info_set(info, ' shape ', '  round ', ierr)
  length = len(text)
  call MPI_Info_get_string(info, 'shape', length, text, flag, ierr)
  if (.not. flag .or. text /= 'round' .or. length /= 5) stop 4

  call MPI_Cart_create(MPI_COMM_WORLD, 1, [n], [.true.], .false., grid, ierr)
  call MPI_Cart_get(grid, 1, lanes(1:1), periodic, lanes(2:2), ierr)
  if (.not. periodic(1) .or. lanes(2) /= rank) stop 5

  sent = 41
  call MPI_Get_address(sent, address, ierr)
  call MPI_Type_create_hindexed(1, [1], [address], MPI_INTEGER, duplicate, ierr)
  call MPI_Type_commit(duplicate, ierr)
  call MPI_Sendrecv(MPI_BOTTOM, 1, duplicate, 0, 0, got, 1, MPI_INTEGER, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE, ierr)
  if (got /= 41) stop 6

  call MPI_Comm_create_keyval(add_state, MPI_COMM_NULL_DELETE_FN, key, 2_MPI_ADDRESS_KIND**40, ierr)
  call MPI_Comm_set_attr(MPI_COMM_WORLD, key, 5_MPI_ADDRESS_KIND, ierr)
  call MPI_Comm_dup(MPI_COMM_WORLD, duplicate, ierr)
  if (in_c(duplicate, key, MPI_STATUS_IGNORE) /= 1) stop 7
  call MPI_Comm_get_attr(duplicate, key, value, flag, ierr)
  if (value /= 99) stop 8

  call MPI_Alloc_mem(400_MPI_ADDRESS_KIND, MPI_INFO_NULL, base, ierr)
  call c_f_pointer(base, memory, [100])
  call MPI_Sizeof(memory, length, ierr)
  call MPI_Free_mem(memory, ierr)
  if (length /= 4) stop 9
  call MPI_Finalize(ierr)
  print '(a, i0)', 'ok ', rank
end program

subroutine add_state(comm, key, state, in, out, flag, ierror)
  integer :: comm, key, ierror
  integer(8) :: state, in, out
  logical :: flag
  out = in + state
  flag = .true.
  ierror = 0
end subroutine
