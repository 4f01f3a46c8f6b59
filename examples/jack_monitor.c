/* A JACK client that monitors a chain. Connect the chain's input to its port `clean`, and the output to `processed`.
 *
 *   streamndr export lib --rate 44100,48000
 *   export PKG_CONFIG_PATH=lib
 *   cc jack_monitor.c -o jack_monitor $(pkg-config --cflags --libs streamndr jack) -Wl,-rpath,"$PWD/lib"
 *   ./jack_monitor player:out denoiser:out
 *
 * It prints the running values twice a second, and the summary after Ctrl-C. */
#define _POSIX_C_SOURCE 200809L

#include <jack/jack.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "streamndr.h"

#define LONGEST_PERIOD 8192
#define PRINT(name) printf("  %s %.3f", #name, values.name);

static jack_port_t *clean, *processed;
static void *state;
static int64_t state_bytes;
static atomic_int lost_audio, error, interrupted, server_gone;

/* JACK's real-time thread. It is the only one that changes the state, so it also marks the gaps. */
static int process(jack_nframes_t frames, void *unused) {
    streamndr_reading out[STREAMNDR_MAX_READINGS(LONGEST_PERIOD, 8000)];
    if (atomic_exchange(&lost_audio, 0)) streamndr_mark_gap(state, state_bytes);
    int64_t count = streamndr_push(state, state_bytes, jack_port_get_buffer(clean, frames), frames,
                                   jack_port_get_buffer(processed, frames), frames, out, sizeof out);
    if (count < 0) error = (int)count;
    return 0;
}

static int on_xrun(void *unused) {
    lost_audio = 1;
    return 0;
}

static void on_shutdown(void *unused) { server_gone = 1; }

static void on_signal(int unused) { interrupted = 1; }

static int fail(const char *message) {
    fprintf(stderr, "jack_monitor: %s\n", message);
    return 2;
}

static void print_latest(void) {
    streamndr_reading values;
    if (streamndr_latest(state, state_bytes, &values, sizeof values) < 1) return;
    printf("%7.1f s", values.time);
    if (values.ready && values.active) {
        STREAMNDR_EACH_MEASURE(PRINT)
    } else {
        printf("  %s", values.active ? "settling" : "no speech");
    }
    printf("\n");
    fflush(stdout);
}

static void print_summary(void) {
    streamndr_scores values;
    streamndr_finish(state, state_bytes, NULL, 0);
    streamndr_summary(state, state_bytes, 0, &values, sizeof values);
    printf("Summary  ");
    STREAMNDR_EACH_MEASURE(PRINT)
    printf("  delay %.4f s\n", values.delay);
}

int main(int argc, char **argv) {
    if (argc != 1 && argc != 3) return fail("Name the clean and the processed port, or neither.");
    jack_client_t *client = jack_client_open("streamndr", JackNoStartServer, NULL);
    if (!client) return fail("No JACK server is running.");

    int32_t rate = (int32_t)jack_get_sample_rate(client);
    state_bytes = streamndr_size(rate);
    if (state_bytes < 0) return fail("The library was not exported for the server's sample rate.");
    state = aligned_alloc(STREAMNDR_ALIGNMENT, state_bytes);
    int64_t code = streamndr_init(state, state_bytes, rate);
    if (code) return fail(code == STREAMNDR_BAD_CPU ? "Export the library with a lower --cpu." : "Out of memory.");

    clean = jack_port_register(client, "clean", JACK_DEFAULT_AUDIO_TYPE, JackPortIsInput, 0);
    processed = jack_port_register(client, "processed", JACK_DEFAULT_AUDIO_TYPE, JackPortIsInput, 0);
    jack_set_process_callback(client, process, NULL);
    jack_set_xrun_callback(client, on_xrun, NULL);
    jack_on_shutdown(client, on_shutdown, NULL);
    signal(SIGINT, on_signal);
    signal(SIGTERM, on_signal);
    if (!clean || !processed || jack_activate(client)) return fail("The server refused the client.");
    if (argc == 3 && (jack_connect(client, argv[1], jack_port_name(clean)) ||
                      jack_connect(client, argv[2], jack_port_name(processed)))) {
        jack_client_close(client);
        return fail("Cannot connect those ports. jack_lsp lists them.");
    }

    while (!interrupted && !server_gone && !error) {
        nanosleep(&(struct timespec){.tv_nsec = 500000000}, NULL);
        print_latest();
    }
    jack_client_close(client); /* From here on the state is this thread's. */
    print_summary();
    free(state);
    if (error) fprintf(stderr, "jack_monitor: A push gave error %d, which streamndr.h explains.\n", error);
    return server_gone ? fail("The JACK server stopped.") : error ? 2 : 0;
}
