/* A JACK client that plays raw stereo from standard input, over and over, on player:left and player:right. */
#include <jack/jack.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

static float audio[1 << 20][2];
static size_t length, played;
static jack_port_t *ports[2];

static int process(jack_nframes_t frames, void *unused) {
    for (int side = 0; side < 2; side++) {
        float *out = jack_port_get_buffer(ports[side], frames);
        for (size_t i = 0; i < frames; i++) out[i] = audio[(played + i) % length][side];
    }
    played += frames;
    return 0;
}

static void wake(int unused) {}

int main(void) {
    jack_client_t *client;
    length = fread(audio, sizeof *audio, 1 << 20, stdin);
    for (int tries = 0; !(client = jack_client_open("player", JackNoStartServer, NULL)); usleep(100000)) {
        if (++tries == 100) return 1;
    }
    ports[0] = jack_port_register(client, "left", JACK_DEFAULT_AUDIO_TYPE, JackPortIsOutput, 0);
    ports[1] = jack_port_register(client, "right", JACK_DEFAULT_AUDIO_TYPE, JackPortIsOutput, 0);
    jack_set_process_callback(client, process, NULL);
    if (jack_activate(client)) return 1;
    signal(SIGTERM, wake); /* The server waits for a client that leaves without closing. */
    puts("playing");
    fflush(stdout);
    sleep(60);
    return jack_client_close(client);
}
