// Sessions over real terrain, driven through their mailboxes.
#include "stream/session.h"

#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#include "base/budget.h"
#include "base/clock.h"
#include "tests/unit/support/check.h"
#include "wire/message.h"

#define GROUND "\"kind\":\"terrain\",\"params\":{\"noise_scale\":0.015625,\"octaves\":4,\"origin\":[1e12,0,-7]}"

typedef struct Client {
    Mailbox mailbox;
    ChunkCache cache;
    Session *session;
} Client;

static void say(Client *client, const char *text)
{
    SocketMessage *message;
    assert_succeeds((message = socket_message_create(false, &err)) &&
                    buffer_append(&message->bytes, text, strlen(text), &err));
    session_post(client->session, message);
}

static void client_open(Client *client, const char *first_message)
{
    mailbox_init(&client->mailbox);
    assert_succeeds(chunk_cache_init(&client->cache, 16 * MIB, &err) &&
                    (client->session =
                         session_create(&client->mailbox, (SceneAccess){0}, &client->cache, (SessionWaker){0}, &err)));
    say(client, first_message);
}

static void client_close(Client *client)
{
    session_destroy(client->session);
    mailbox_free(&client->mailbox);
    chunk_cache_free(&client->cache);
    context_cache_close();
}

// NULL once the session has nothing more to do for now.
static SocketMessage *next_message(Client *client, bool *broken)
{
    for (double due = 0; message_queue_is_empty(&client->mailbox.outgoing) && due < INFINITY && !*broken;) {
        if (due > clock_now())
            usleep(10000);
        *broken = !session_advance(client->session, &due, &(Error){0});
    }
    return message_queue_take(&client->mailbox.outgoing, NULL);
}

static bool next_mesh(Client *client, WireMessage *out)
{
    bool broken = false, found = false;
    for (SocketMessage *message; !found && (message = next_message(client, &broken)); socket_message_free(message)) {
        found = message->binary;
        if (found)
            assert_succeeds(wire_read(socket_message_content(message), out, &err));
    }
    assert_false(broken);
    return found;
}

static void assert_same_surface(const Mesh *a, const Mesh *b)
{
    assert_int_equal(a->vertex_count, b->vertex_count);
    assert_int_equal(a->triangle_count, b->triangle_count);
    assert_memory_equal(&a->origin, &b->origin, sizeof a->origin);
    assert_memory_equal(a->positions, b->positions, 3 * sizeof(float) * a->vertex_count);
    assert_memory_equal(a->indices, b->indices, 3 * sizeof(uint32_t) * a->triangle_count);
    for (size_t i = 0; i < 3 * (size_t)a->vertex_count; i += 3)
        assert_true(vec3_dot(vec3_load(&a->normals[i]), vec3_load(&b->normals[i])) >= cos(2 * M_PI / 180));
}

static void assert_lattice_matches_plain(const char *request)
{
    char text[512];
    Client clients[2];
    for (int i = 0; i < 2; i++) {
        snprintf(text, sizeof text, "{\"type\":\"subscribe\",\"window\":1024,\"encoding\":\"%s\",%s}",
                 i ? "lattice" : "plain", request);
        client_open(&clients[i], text);
    }
    int count = 0;
    WireMessage plain = {0}, lattice = {0};
    for (; next_mesh(&clients[0], &plain); count++) {
        // A lattice names its seams, so it is sent again even for a new one that its surface does not reach.
        do {
            mesh_free(&lattice.mesh);
            assert_true(next_mesh(&clients[1], &lattice));
        } while (chunk_compare_places(plain.header.origin, plain.header.level, lattice.header.origin,
                                      lattice.header.level) != 0);
        assert_int_equal(lattice.header.payload, PAYLOAD_LATTICE);
        assert_same_surface(&plain.mesh, &lattice.mesh);
        mesh_free(&plain.mesh);
        mesh_free(&lattice.mesh);
    }
    while (next_mesh(&clients[1], &lattice)) {
        assert_true(lattice.header.level > 0);
        mesh_free(&lattice.mesh);
    }
    assert_true(count > 10);
    client_close(&clients[0]);
    client_close(&clients[1]);
}

TEST(the_lattice_stream_decodes_to_the_plain_one)
{
    assert_lattice_matches_plain(GROUND ",\"view_distance\":600,\"lod\":true");
    assert_lattice_matches_plain("\"kind\":\"terrain\",\"params\":{\"size\":70,\"origin\":[-1,3,31],\"closed\":true}");
}

static bool has_words(const SocketMessage *message, const char *words)
{
    Bytes content = socket_message_content(message);
    return !message->binary && memmem(content.data, content.size, words, strlen(words));
}

// Returns whether the allocation failed. It must then be reported, or have been made up for.
static bool converse_with_failure(const char *subscription, const char *change, long allowed)
{
    Client client;
    client_open(&client, subscription);
    say(&client, change);
    mem_fail_after(allowed);
    bool broken = false, reported = false, settled = false;
    for (SocketMessage *message; !reported && (message = next_message(&client, &broken));
         socket_message_free(message)) {
        reported = has_words(message, "out of memory");
        settled |= has_words(message, "\"answers\":2,\"settled\":true");
    }
    bool failed = mem_fail_after(-1) < 0;
    assert_true(settled || (failed && (reported || broken)));
    client_close(&client);
    return failed;
}

static void assert_conversation_survives(const char *subscription, const char *change)
{
    converse_with_failure(subscription, change, 1000000); // Lets threads make the scratch space that they keep.
    size_t before = mem_in_use();
    long allowed = 0;
    for (; converse_with_failure(subscription, change, allowed); allowed++) {
        assert_int_equal(mem_in_use(), before);
        assert_int_equal(budget_reserved(), 0);
    }
    assert_true(allowed > 20);
}

TEST(each_failed_allocation_is_reported_and_leaks_nothing)
{
    compute_set_threads(1);
    assert_conversation_survives("{\"type\":\"subscribe\",\"kind\":\"terrain\",\"params\":{\"size\":[40,8,8]}}",
                                 "{\"type\":\"set\",\"id\":2,\"params\":{\"seed\":1}}");
    assert_conversation_survives(
        "{\"type\":\"subscribe\",\"kind\":\"terrain\",\"params\":{\"size\":8}}",
        "{\"type\":\"edit\",\"id\":2,\"key\":\"a\",\"edits\":[{\"op\":\"add\",\"center\":[4,4,4],\"radius\":3}]}");
    assert_conversation_survives("{\"type\":\"subscribe\",\"kind\":\"metaballs\",\"params\":{\"balls\":[[0,0,0,1]]}}",
                                 "{\"type\":\"set\",\"id\":2,\"params\":{\"cell_size\":0.5}}");
}

TEST(a_feed_that_finds_no_memory_says_so_and_carries_on_when_there_is)
{
    Client client;
    client_open(&client, "{\"type\":\"subscribe\"," GROUND ",\"view_distance\":40}");
    bool broken = false;
    for (SocketMessage *message; (message = next_message(&client, &broken));)
        socket_message_free(message);

    // A larger plan needs more of the budget, and there is none.
    budget_set_total(budget_reserved());
    say(&client, "{\"type\":\"view\",\"eye\":[30,64,9000]}");
    SocketMessage *message = next_message(&client, &broken);
    assert_true(has_words(message, "\"status\":429"));
    socket_message_free(message);

    budget_set_total(SIZE_MAX);
    WireMessage wire = {0};
    assert_true(next_mesh(&client, &wire));
    assert_true(wire.mesh.origin.z > 8900);
    mesh_free(&wire.mesh);
    client_close(&client);
}

typedef struct Nag {
    Client *client;
    atomic_bool done;
} Nag;

static void *nag_until_done(void *context)
{
    Nag *nag = context;
    for (usleep(50000); !nag->done; usleep(50000))
        say(nag->client, "{\"type\":\"set\",\"params\":{\"seed\":4}}");
    return NULL;
}

// Returns whether there was anything.
static bool throw_away(MessageQueue *queue)
{
    bool any = !message_queue_is_empty(queue);
    for (SocketMessage *message; (message = message_queue_take(queue, NULL));)
        socket_message_free(message);
    return any;
}

// One turn, during which newer sets keep coming.
static bool nagged_turn_is_silent(Client *client)
{
    Nag nag = {.client = client};
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, nag_until_done, &nag), 0);
    bool whole = session_advance(client->session, &(double){0}, &(Error){0});
    nag.done = true;
    pthread_join(thread, NULL);
    assert_true(whole);
    throw_away(&client->mailbox.incoming);
    return !throw_away(&client->mailbox.outgoing);
}

static void stop_a_slow_set(Client *client)
{
    bool stopped = false;
    for (int tries = 0; !stopped && tries < 20; tries++) {
        say(client, "{\"type\":\"set\",\"id\":1,\"params\":{\"fps\":7}}");
        stopped = nagged_turn_is_silent(client);
    }
    assert_true(stopped);
}

TEST(a_newer_set_stops_a_slow_one_once_and_both_take_effect)
{
    Client client;
    client_open(&client, "{\"type\":\"subscribe\",\"kind\":\"terrain\",\"params\":{\"size\":8}}");
    bool broken = false;
    for (SocketMessage *message; (message = next_message(&client, &broken));)
        socket_message_free(message);

    // What makes it slow is a wait for memory, which ends in an error unless it is stopped.
    assert_succeeds(budget_reserve(GIB, 0, &err));
    budget_set_total(budget_reserved());
    stop_a_slow_set(&client);
    assert_false(nagged_turn_is_silent(&client)); // The newer ones keep coming, but the second try runs to its end.

    stop_a_slow_set(&client);
    budget_set_total(SIZE_MAX);
    budget_release(GIB);
    say(&client, "{\"type\":\"set\",\"id\":2,\"params\":{\"seed\":5}}");
    assert_true(session_advance(client.session, &(double){0}, &(Error){0}));

    SocketMessage *message = message_queue_take(&client.mailbox.outgoing, NULL);
    assert_non_null(message);
    assert_true(has_words(message, "\"updated\",\"id\":2") && has_words(message, "\"fps\":7"));
    socket_message_free(message);
    client_close(&client);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_lattice_stream_decodes_to_the_plain_one),
        cmocka_unit_test(a_feed_that_finds_no_memory_says_so_and_carries_on_when_there_is),
        cmocka_unit_test(a_newer_set_stops_a_slow_one_once_and_both_take_effect),
        cmocka_unit_test(each_failed_allocation_is_reported_and_leaks_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
