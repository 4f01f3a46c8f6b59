/* Pushes raw stereo from standard input in uneven blocks, with a gap marked halfway, while another thread reads.
 * Writes every reading and then both summaries, as they lie in memory. */
#define _POSIX_C_SOURCE 200809L
#include <assert.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "streamndr.h"

static void *state;
static int64_t size;

static void *read_latest(void *reading) {
    for (int turn = 0; turn < 1000; turn++) {
        assert(streamndr_latest(state, size, (streamndr_reading *)reading, sizeof(streamndr_reading)) >= 0);
    }
    return NULL;
}

/* Every block and every `out` is allocated at its very size, so that Valgrind sees a step outside it. */
static void push(int64_t length, int32_t rate) {
    float *clean = (float *)malloc(4 * length), *processed = (float *)malloc(4 * length);
    int64_t room = STREAMNDR_MAX_READINGS(length, rate) * sizeof(streamndr_reading);
    streamndr_reading *out = (streamndr_reading *)malloc(room), latest;
    for (int64_t i = 0; i < length; i++) assert(fread(clean + i, 4, 1, stdin) && fread(processed + i, 4, 1, stdin));
    int64_t count = streamndr_push(state, size, clean, length, processed, length, out, room);
    assert(count >= 0);
    fwrite(out, sizeof *out, count, stdout);
    if (count) {
        assert(streamndr_latest(state, size, &latest, sizeof latest) == 1);
        assert(!memcmp(&latest, out + count - 1, sizeof latest));
    }
    free(clean), free(processed), free(out);
}

int main(int argc, char **argv) {
    assert(argc == 3);
    int32_t rate = atoi(argv[1]);
    streamndr_reading reading;
    streamndr_scores scores;
    pthread_t reader;
    size = streamndr_size(rate);
    assert(!posix_memalign(&state, STREAMNDR_ALIGNMENT, size));
    if (streamndr_init(state, size, rate) == STREAMNDR_BAD_CPU) return 3;
    assert(!pthread_create(&reader, NULL, read_latest, &reading));
    for (int half = 0; half < 2; half++) {
        if (half) assert(streamndr_mark_gap(state, size) == 0);
        for (int64_t left = atoi(argv[2]) / 2, length = 1; left; left -= length) {
            length = length * 37 % 1499 < left ? length * 37 % 1499 : left;
            push(length, rate);
        }
    }
    assert(!pthread_join(reader, NULL));
    static streamndr_reading last[STREAMNDR_MAX_LAST_READINGS];
    fwrite(last, sizeof *last, streamndr_finish(state, size, last, sizeof last), stdout);
    for (int speech_only = 0; speech_only < 2; speech_only++) {
        assert(streamndr_summary(state, size, speech_only, &scores, sizeof scores) == 0);
        fwrite(&scores, sizeof scores, 1, stdout);
    }
    free(state);
    return 0;
}
