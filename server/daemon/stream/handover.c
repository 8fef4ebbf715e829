#include "stream/handover.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

static const char handshake[] = "GET / HTTP/1.1\r\n"
                                "Host: localhost\r\n"
                                "Upgrade: websocket\r\n"
                                "Connection: Upgrade\r\n"
                                "Sec-WebSocket-Version: 13\r\n"
                                "Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n";

void handover_close_decoy(int *decoy)
{
    if (*decoy >= 0)
        close(*decoy);
    *decoy = -1;
}

static bool feed_handshake(int decoy, Bytes early, Error *err)
{
    struct iovec parts[] = {{(void *)handshake, sizeof handshake - 1}, {(void *)early.data, early.size}};
    size_t size = parts[0].iov_len + early.size;
    if (size > HANDOVER_READ_BYTES / 2)
        return error_set(err, ERROR_TOO_LARGE, "the client sent %zu bytes without waiting for the upgrade", early.size);
    return writev(decoy, parts, COUNT_OF(parts)) == (ssize_t)size || error_from_errno(err, "cannot start a stream");
}

struct lws *handover_begin(struct lws_context *context, Bytes early, void *opaque, int *decoy, Error *err)
{
    int pair[2];
    *decoy = -1;
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, pair) != 0) {
        error_from_errno(err, "cannot start a stream");
        return NULL;
    }
    *decoy = pair[1];
    struct lws *connection = NULL;
    if (!feed_handshake(*decoy, early, err))
        close(pair[0]);
    else if ((connection = lws_adopt_socket(context, pair[0]))) // It closes the descriptor if it fails.
        lws_set_opaque_user_data(connection, opaque);
    else
        error_set(err, ERROR_BUSY, "the websocket library has no room for another stream");
    if (!connection)
        handover_close_decoy(decoy);
    return connection;
}

bool handover_finish(struct lws *connection, int socket, int *decoy, Error *err)
{
    handover_close_decoy(decoy);
    // A commit is a few bytes that must not wait for more. This fails, harmlessly, on a socket that is not TCP.
    setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    if (fcntl(socket, F_SETFL, fcntl(socket, F_GETFL) | O_NONBLOCK) != 0 ||
        dup3(socket, lws_get_socket_fd(connection), O_CLOEXEC) < 0)
        return error_from_errno(err, "cannot take over a stream's socket");
    return true;
}
