/* Runs a command with process_vm_readv and process_vm_writev refused. */
#include "check.h"
#include "deny.h"

int main(int argc, char **argv)
{
	deny(SYS_process_vm_readv);
	deny(SYS_process_vm_writev);
	execvp(argv[1], argv + 1);
	return 127;
}
