/* Rank 0 sends the numbers below a million, and rank 1 prints their sum. */
#include <mpi.h>
#include <stdio.h>

enum { COUNT = 1000000 };
static int numbers[COUNT];

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 0) {
        for (int i = 0; i < COUNT; i++)
            numbers[i] = i;
        MPI_Send(numbers, COUNT, MPI_INT, 1, 0, MPI_COMM_WORLD);
    } else if (rank == 1) {
        long long sum = 0;
        MPI_Recv(numbers, COUNT, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        for (int i = 0; i < COUNT; i++)
            sum += numbers[i];
        printf("rank 1 received numbers that add up to %lld\n", sum);
    }
    return MPI_Finalize();
}
