#include "api/token.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/digest.h"

// A token travels in a header, so it is one word of ASCII.
static bool adopt(Token *token, const char *text, const char *source, Error *err)
{
    static const char blanks[] = " \t\r\n";
    text += strspn(text, blanks);
    size_t length = 0;
    while (isgraph((unsigned char)text[length]))
        length++;
    if (length == 0 || length > TOKEN_MOST || text[length + strspn(text + length, blanks)])
        return error_set(err, ERROR_INVALID, "%s must hold one word of 1 to %d visible ASCII characters", source,
                         TOKEN_MOST);
    snprintf(token->text, sizeof token->text, "%.*s", (int)length, text);
    return true;
}

static bool read_file(Token *token, Error *err)
{
    static const char byte_order_mark[] = "\xEF\xBB\xBF";
    FILE *file = fopen(token->path, "re");
    if (!file)
        return error_from_errno(err, "cannot read the token from %s", token->path);
    char text[2 * TOKEN_MOST] = "";
    size_t size = fread(text, 1, sizeof text - 1, file);
    fclose(file);
    size_t skip = size >= 3 && memcmp(text, byte_order_mark, 3) == 0 ? 3 : 0;
    return adopt(token, text + skip, token->path, err);
}

// The file appears whole or not at all, and only its owner can read it.
static bool make_file(Token *token, Error *err)
{
    char draft[sizeof token->path + 8];
    snprintf(draft, sizeof draft, "%s.XXXXXX", token->path);
    if (!digest_random(token->text, DIGEST_LENGTH + 1, err))
        return false;
    int descriptor = mkstemp(draft);
    token->is_new = descriptor >= 0 && dprintf(descriptor, "%s\n", token->text) > 0 && fsync(descriptor) == 0 &&
                    link(draft, token->path) == 0;
    if (!token->is_new)
        error_from_errno(err, "cannot keep a token in %s", token->path);
    if (descriptor >= 0) {
        close(descriptor);
        unlink(draft);
    }
    return token->is_new;
}

bool token_settle(const Settings *settings, bool exposed, Token *out, Error *err)
{
    *out = (Token){0};
    const char *variable = getenv("ISOFORGE_TOKEN");
    if (settings->token_file) {
        snprintf(out->path, sizeof out->path, "%s", settings->token_file);
        return read_file(out, err);
    }
    if (variable && *variable)
        return adopt(out, variable, "ISOFORGE_TOKEN", err);
    if (!exposed)
        return true;
    snprintf(out->path, sizeof out->path, "%s/token", settings->data);
    // If making it fails, a daemon that shares the folder may just have done so.
    return (access(out->path, F_OK) != 0 && make_file(out, err)) ||
           (access(out->path, F_OK) == 0 && read_file(out, err));
}
