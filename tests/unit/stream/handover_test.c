// The hand-over of a socket to libwebsockets rests on no documented API, so this checks it from the client's side.
#include <dirent.h>
#include <semaphore.h>
#include <sys/socket.h>
#include <unistd.h>

#include "stream/stream.h"
#include "tests/unit/support/check.h"

enum { FINAL_TEXT = 0x81, FINAL_CLOSE = 0x88, FINAL_PING = 0x89, FINAL_PONG = 0x8A, MASKED = 0x80 };

typedef struct Pair {
    int client, server;
    sem_t released;
} Pair;

static void release(void *context)
{
    Pair *pair = context;
    close(pair->server);
    sem_post(&pair->released);
}

static void connect_pair(Streams *streams, Pair *pair, Bytes early)
{
    int ends[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    *pair = (Pair){.client = ends[0], .server = ends[1]};
    sem_init(&pair->released, 0, 0);
    streams_adopt(streams, (StreamSocket){pair->server, early, release, pair, NULL});
}

static void assert_released_once(Pair *pair)
{
    assert_int_equal(sem_trywait(&pair->released), 0);
    assert_int_equal(sem_trywait(&pair->released), -1);
    close(pair->client);
}

static void await_release(Pair *pair)
{
    sem_wait(&pair->released);
    sem_post(&pair->released);
}

// Reads one frame, whose content must have `words` in it.
static void assert_receives(const Pair *pair, int first_byte, const char *words)
{
    uint8_t header[4];
    char content[1024] = "";
    assert_int_equal(recv(pair->client, header, 2, MSG_WAITALL), 2);
    assert_int_equal(header[0], first_byte);
    size_t size = header[1];
    if (size == 126) {
        assert_int_equal(recv(pair->client, header + 2, 2, MSG_WAITALL), 2);
        size = (size_t)header[2] << 8 | header[3];
    }
    assert_in_range(size, 1, sizeof content - 1);
    assert_int_equal(recv(pair->client, content, size, MSG_WAITALL), size);
    assert_non_null(strstr(content, words));
}

static int count_descriptors(void)
{
    DIR *folder = opendir("/proc/self/fd");
    int count = 0;
    while (readdir(folder))
        count++;
    closedir(folder);
    return count;
}

static Streams *start_streams(int most)
{
    Streams *streams;
    assert_succeeds(streams = streams_start((AssetSource){0}, NULL, (StreamLimits){most, MIB}, &err));
    return streams;
}

// With a mask of zero.
static const uint8_t ping[] = {FINAL_PING, MASKED | 2, 0, 0, 0, 0, 'h', 'i'};
static const uint8_t typeless[] = {FINAL_TEXT, MASKED | 2, 0, 0, 0, 0, '{', '}'};
static const uint8_t goodbye[] = {FINAL_CLOSE, MASKED | 2, 0, 0, 0, 0, 0x03, 0xE8};

TEST(frames_flow_on_the_real_socket_with_no_second_handshake)
{
    Streams *streams = start_streams(4);
    Pair pair;
    connect_pair(streams, &pair, (Bytes){0});
    assert_int_equal(write(pair.client, ping, sizeof ping), sizeof ping);
    assert_receives(&pair, FINAL_PONG, "hi");
    assert_int_equal(write(pair.client, goodbye, sizeof goodbye), sizeof goodbye);
    assert_receives(&pair, FINAL_CLOSE, "\x03\xE8");
    shutdown(pair.client, SHUT_RDWR);
    await_release(&pair);
    assert_int_equal(streams_count(streams).open, 0);
    streams_stop(streams);
    assert_released_once(&pair);
}

TEST(a_message_may_begin_in_the_early_bytes_and_end_on_the_socket)
{
    Streams *streams = start_streams(4);
    for (size_t early = 1; early <= sizeof typeless; early++) {
        Pair pair;
        connect_pair(streams, &pair, (Bytes){typeless, early});
        assert_int_equal(write(pair.client, typeless + early, sizeof typeless - early), sizeof typeless - early);
        assert_receives(&pair, FINAL_TEXT, "type is missing");
        shutdown(pair.client, SHUT_RDWR);
        await_release(&pair);
        assert_released_once(&pair);
    }
    streams_stop(streams);
}

// libwebsockets 4.3.5 never closes a context's eventfd. A daemon has one context for life, so that does no harm.
static int count_descriptors_lost_with_no_socket(void)
{
    int before = count_descriptors();
    streams_stop(start_streams(2));
    return count_descriptors() - before;
}

TEST(every_socket_is_released_whether_refused_or_open_at_the_stop)
{
    int lost = count_descriptors_lost_with_no_socket(), descriptors = count_descriptors();
    assert_in_range(lost, 0, 1);
    size_t memory = mem_in_use();
    Streams *streams = start_streams(2);
    Pair pairs[3];
    connect_pair(streams, &pairs[0], (Bytes){typeless, sizeof typeless});
    assert_receives(&pairs[0], FINAL_TEXT, "error");
    assert_succeeds(streams_have_room(streams, &err));
    connect_pair(streams, &pairs[1], (Bytes){0});
    assert_fails_with(streams_have_room(streams, &err), ERROR_BUSY, "limit of 2");
    connect_pair(streams, &pairs[2], (Bytes){0});
    assert_released_once(&pairs[2]);
    streams_stop(streams);
    assert_released_once(&pairs[0]);
    assert_released_once(&pairs[1]);
    assert_int_equal(count_descriptors(), descriptors + lost);
    assert_int_equal(mem_in_use(), memory);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(frames_flow_on_the_real_socket_with_no_second_handshake),
        cmocka_unit_test(a_message_may_begin_in_the_early_bytes_and_end_on_the_socket),
        cmocka_unit_test(every_socket_is_released_whether_refused_or_open_at_the_stop),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
