// Open MPI 4's C++ bindings. With an argument, it makes an operator.
#include <cassert>
#include <cstdio>
#include <mpi.h>

// Through a reference, each call goes through the object's virtual table.
__attribute__((noipa)) static int sum(const MPI::Comm &comm, int value)
{
	comm.Allreduce(MPI::IN_PLACE, &value, 1, MPI::INT, MPI::SUM);
	return value;
}

__attribute__((noipa)) static MPI::Datatype pair_of(const MPI::Datatype &type) { return type.Create_contiguous(2); }

int main(int argc, char **argv)
{
	MPI::Init(argc, argv);
	int rank = MPI::COMM_WORLD.Get_rank(), size = MPI::COMM_WORLD.Get_size();
	if (argc > 1)
		MPI::Op().Init([](const void *, void *, int, const MPI::Datatype &) {}, true);
	assert(sum(MPI::COMM_WORLD, 1) == size && sum(MPI::COMM_SELF, 1) == 1);
	assert(MPI_Datatype(MPI::BOOL) == MPI_CXX_BOOL && MPI_Datatype(MPI::TWOINT) == MPI_2INT && MPI::GROUP_EMPTY.Get_size() == 0);

	MPI::Intracomm part, none(MPI::COMM_NULL);
	assert(part == MPI::COMM_NULL && none == MPI::COMM_NULL);
	part = MPI::COMM_WORLD.Split(rank == 0, 0);
	assert(sum(part, 1) == (rank == 0 ? 1 : size - 1));
	part.Free();

	MPI::Datatype pair = pair_of(MPI::DOUBLE);
	double out[2] = {1, 1.0 * rank}, in[2];
	MPI::Status status;
	pair.Commit();
	MPI::Request send = MPI::COMM_WORLD.Isend(out, 1, pair, (rank + 1) % size, 0);
	MPI::COMM_WORLD.Recv(in, 2, MPI::DOUBLE, MPI::ANY_SOURCE, 0, status);
	send.Wait();
	pair.Free();
	assert(in[1] == status.Get_source() && send == MPI::REQUEST_NULL && pair == MPI::DATATYPE_NULL);

	MPI::Win win = MPI::Win::Create(in, sizeof in, 1, MPI::INFO_NULL, MPI::COMM_WORLD);
	MPI::File file = MPI::File::Open(MPI::COMM_SELF, argv[0], MPI::MODE_RDONLY, MPI::INFO_NULL);
	win.Free();
	file.Close();
	assert(MPI_Win(win) == MPI_WIN_NULL && MPI_File(file) == MPI_FILE_NULL);

	MPI::Finalize();
	printf("ok %d\n", rank);
}
