/* Loads a library, then pushes raw stereo from standard input one hop at a time, at the pace of real audio.
 * Prints the nanoseconds that it took to be ready, and then those of each push. */
#define _POSIX_C_SOURCE 200809L
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "streamndr.h"

#define LOADED(name) ((__typeof__(name) *)dlsym(library, #name))
#define HOP_NANOSECONDS 8000000

static int64_t now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

int main(int argc, char **argv) {
    int64_t rate = atoi(argv[2]), hop = rate / 125, hops = atoi(argv[3]), *times = calloc(hops + 1, 8);
    float *frames = malloc(8 * hop * hops), clean[hop], processed[hop];
    if (fread(frames, 8 * hop, hops, stdin) != (size_t)hops) return 1;

    int64_t start = now();
    void *library = dlopen(argv[1], RTLD_NOW);
    int64_t size = LOADED(streamndr_size)(rate);
    void *state = aligned_alloc(STREAMNDR_ALIGNMENT, size);
    if (LOADED(streamndr_init)(state, size, rate)) return 1;
    times[0] = now() - start;

    __typeof__(streamndr_push) *push = LOADED(streamndr_push);
    for (int64_t index = 1; index <= hops; index++) {
        int64_t due = start + index * HOP_NANOSECONDS;
        streamndr_reading out[4];
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &(struct timespec){due / 1000000000, due % 1000000000}, NULL);
        for (int64_t i = 0; i < hop; i++) clean[i] = *frames++, processed[i] = *frames++;
        int64_t before = now();
        if (push(state, size, clean, hop, processed, hop, out, sizeof out) < 0) return 1;
        times[index] = now() - before;
    }
    for (int64_t index = 0; index <= hops; index++) printf("%lld\n", (long long)times[index]);
    return 0;
}
