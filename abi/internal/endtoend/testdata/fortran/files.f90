! Files from Fortran: handles, sections, an error handler and a data representation. The argument is a new file.
module callbacks
  use mpi_f08
  use, intrinsic :: iso_c_binding
  implicit none
  type(MPI_File) :: raised_on
contains
  subroutine record(file, code)
    type(MPI_File) :: file
    integer :: code
    raised_on = file
  end subroutine

  subroutine four(datatype, extent, state, ierror)
    type(MPI_Datatype) :: datatype
    integer(MPI_ADDRESS_KIND) :: extent, state
    integer :: ierror
    extent = 4
    ierror = merge(MPI_SUCCESS, MPI_ERR_TYPE, datatype == MPI_INTEGER)
  end subroutine

  subroutine add_state(userbuf, datatype, count, filebuf, position, state, ierror)
    type(c_ptr), value :: userbuf, filebuf
    type(MPI_Datatype) :: datatype
    integer :: count, ierror
    integer(MPI_OFFSET_KIND) :: position
    integer(MPI_ADDRESS_KIND) :: state
    integer, pointer :: from(:), to(:)
    call c_f_pointer(userbuf, from, [position + count])
    call c_f_pointer(filebuf, to, [count])
    to = from(position + 1:) + int(state)
    ierror = MPI_SUCCESS
  end subroutine
end module

program files
  use callbacks
  implicit none
  character(len=1000) :: name
  character(len=MPI_MAX_DATAREP_STRING) :: representation
  integer, asynchronous :: values(6), back(6)
  integer :: rank, ranks, code, class
  integer(MPI_OFFSET_KIND) :: at
  type(MPI_File) :: file
  type(MPI_Errhandler) :: handler
  type(MPI_Request) :: request
  type(MPI_Datatype) :: etype, filetype

  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks)
  call get_command_argument(1, name)
  call MPI_Register_datarep("plus", MPI_CONVERSION_FN_NULL, add_state, four, 100_MPI_ADDRESS_KIND)
  call MPI_File_open(MPI_COMM_WORLD, name, MPI_MODE_CREATE + MPI_MODE_RDWR + MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL, file)
  call MPI_File_set_view(file, 12_MPI_OFFSET_KIND * rank, MPI_INTEGER, MPI_INTEGER, "plus", MPI_INFO_NULL)
  values = [1, 2, 3, 4, 5, 6] + rank
  back = 0
  call MPI_File_write_all(file, values(1::2), 3, MPI_INTEGER, MPI_STATUS_IGNORE)
  call MPI_File_iread_at_all(file, 0_MPI_OFFSET_KIND, back(2::2), 3, MPI_INTEGER, request)
  call MPI_Wait(request, MPI_STATUS_IGNORE)
  if (any(back /= [0, 101 + rank, 0, 103 + rank, 0, 105 + rank])) error stop "read"
  call MPI_File_get_view(file, at, etype, filetype, representation)
  if (at /= 12 * rank .or. filetype /= MPI_INTEGER .or. representation /= "plus") error stop "view"

  call MPI_File_create_errhandler(record, handler)
  call MPI_File_set_errhandler(file, handler)
  call MPI_File_seek(file, -1_MPI_OFFSET_KIND, MPI_SEEK_SET, code)
  call MPI_Error_class(code, class)
  if (class /= MPI_ERR_ARG .or. raised_on /= file) error stop "handler"
  call MPI_File_close(file)
  if (file /= MPI_FILE_NULL) error stop "close"
  call MPI_Finalize()
  print '(a, i0)', "ok ", rank
end program
