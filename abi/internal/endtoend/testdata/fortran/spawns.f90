! Spawns itself, with and without arguments, and checks what the children were given.
program spawns
  use mpi_f08
  implicit none
  type(MPI_Comm) :: parent, children
  character(len=4096) :: self(2)
  character(len=12) :: argv(3), argvs(2, 3), given
  character(len=MPI_MAX_PORT_NAME) :: port, found
  integer :: rank, codes(3), total

  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  call MPI_Comm_get_parent(parent)
  if (parent /= MPI_COMM_NULL) then
    call get_command_argument(1, given)
    if (given /= '' .and. given /= 'two words' .and. given /= 'other') error stop 'a wrong argument'
    call MPI_Allreduce(command_argument_count(), total, 1, MPI_INTEGER, MPI_SUM, parent)
    call MPI_Comm_disconnect(parent)
    call MPI_Finalize()
    stop
  end if

  call get_command_argument(0, self(1))
  self(2) = self(1)
  argv = [character(len=12) :: ' two words', 'x', '']
  if (rank /= 0) argv = 'endless'
  codes = -1
  call MPI_Comm_spawn(self(1), argv, 2, MPI_INFO_NULL, 0, MPI_COMM_WORLD, children, codes)
  if (any(codes /= [0, 0, -1])) error stop 'wrong codes'
  call expect(4)
  call MPI_Comm_spawn(self(1), MPI_ARGV_NULL, 1, MPI_INFO_NULL, 0, MPI_COMM_WORLD, children, MPI_ERRCODES_IGNORE)
  call expect(0)
  argvs(1, :) = [character(len=12) :: 'two words', 'x', '']
  argvs(2, :) = [character(len=12) :: 'other', '', 'unseen']
  call MPI_Comm_spawn_multiple(2, self, argvs, [1, 2], [MPI_INFO_NULL, MPI_INFO_NULL], 0, MPI_COMM_WORLD, children, codes)
  call expect(4)
  call MPI_Comm_spawn_multiple(2, self, MPI_ARGVS_NULL, [1, 1], [MPI_INFO_NULL, MPI_INFO_NULL], 0, MPI_COMM_WORLD, children, &
                               MPI_ERRCODES_IGNORE)
  call expect(0)

  if (rank == 0) then
    call MPI_Open_port(MPI_INFO_NULL, port)
    call MPI_Publish_name('service', MPI_INFO_NULL, port)
    call MPI_Lookup_name(' service ', MPI_INFO_NULL, found)
    if (found /= port) error stop 'a wrong port'
    call MPI_Unpublish_name('service', MPI_INFO_NULL, port)
    call MPI_Close_port(port)
  end if
  call MPI_Finalize()
  print '(a, i0)', 'ok ', rank

contains

  subroutine expect(arguments)
    integer, intent(in) :: arguments
    call MPI_Allreduce(0, total, 1, MPI_INTEGER, MPI_SUM, children)
    if (total /= arguments) error stop 'a wrong number of arguments'
    call MPI_Comm_disconnect(children)
  end subroutine
end program
