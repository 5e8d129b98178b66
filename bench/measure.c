/* Runs a command with its output discarded, and prints its seconds and peak megabytes. */
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

int main(int argc, char **argv) {
    struct timespec start, end;
    struct rusage usage;
    int status;
    if (argc < 2) return 2;
    clock_gettime(CLOCK_MONOTONIC, &start);
    if (fork() == 0) {
        if (freopen("/dev/null", "w", stdout)) execv(argv[1], argv + 1);
        _exit(127);
    }
    wait3(&status, 0, &usage);
    clock_gettime(CLOCK_MONOTONIC, &end);
#ifdef __APPLE__
    usage.ru_maxrss /= 1024;
#endif
    printf("%f %f\n", end.tv_sec - start.tv_sec + (end.tv_nsec - start.tv_nsec) / 1e9, usage.ru_maxrss * 1024 / 1e6);
    return status != 0;
}
