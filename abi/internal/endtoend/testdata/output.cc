// Output without a flush.
#include <csignal>
#include <iostream>
#include <mpi.h>

int main()
{
	MPI_Init(nullptr, nullptr);
	std::cout << "last " << "words" << '\n';
	std::raise(SIGKILL);
}
