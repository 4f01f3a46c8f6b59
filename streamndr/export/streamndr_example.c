/* Scores raw float32 stereo from standard input, with clean on the left and processed on the right.
 *
 *   cc streamndr_example.c -o example $(PKG_CONFIG_PATH=. pkg-config --cflags --libs streamndr) -Wl,-rpath,"$PWD"
 *   sox -M clean.wav processed.wav -t f32 - | ./example 48000
 *
 * The next export replaces this file, so work on a copy. */
#include <stdio.h>
#include <stdlib.h>

#include "streamndr.h"

#ifdef _WIN32
#include <fcntl.h>
#include <io.h>
#endif

#define BLOCK 256
#define PRINT(name) printf("  %s %.3f", #name, values->name);

static int64_t checked(int64_t result) {
    if (result >= 0) return result;
    fprintf(stderr, "Error %d, which streamndr.h explains.\n", (int)result);
    exit(2);
}

static void print_reading(const streamndr_reading *values) {
    printf("%6.2f s", values->time);
    STREAMNDR_EACH_MEASURE(PRINT)
    printf("\n");
}

static void print_scores(const streamndr_scores *values) {
    printf("Summary ");
    STREAMNDR_EACH_MEASURE(PRINT)
    printf("  delay %.4f s\n", values->delay);
}

int main(int argc, char **argv) {
    int32_t rate = argc > 1 ? atoi(argv[1]) : STREAMNDR_RATE;
    int64_t size = checked(streamndr_size(rate)), hops = 0;
    char *memory = (char *)malloc(size + STREAMNDR_ALIGNMENT);
    void *state = memory ? memory + -(uintptr_t)memory % STREAMNDR_ALIGNMENT : NULL;
    float frames[BLOCK][2], clean[BLOCK], processed[BLOCK];
    streamndr_reading readings[STREAMNDR_MAX_READINGS(BLOCK, 8000)];
    streamndr_scores scores;

#ifdef _WIN32
    _setmode(_fileno(stdin), _O_BINARY);
#endif
    checked(streamndr_init(state, size, rate));
    for (int64_t length; (length = fread(frames, sizeof *frames, BLOCK, stdin));) {
        for (int64_t i = 0; i < length; i++) clean[i] = frames[i][0], processed[i] = frames[i][1];
        int64_t count = streamndr_push(state, size, clean, length, processed, length, readings, sizeof readings);
        for (int64_t i = 0; i < checked(count); i++) {
            if (++hops % 125 == 0 && readings[i].ready && readings[i].active) print_reading(&readings[i]);
        }
    }
    checked(streamndr_finish(state, size, NULL, 0));
    checked(streamndr_summary(state, size, 0, &scores, sizeof scores));
    print_scores(&scores);
    free(memory);
    return 0;
}
