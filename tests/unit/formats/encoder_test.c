#include "formats/encoder.h"

#include "tests/unit/support/check.h"

// Logs each piece as "name@frame", with "+" if it continues a file and "=" if it repeats one, and joins their bytes.
typedef struct Recorder {
    Buffer log, bytes;
} Recorder;

static bool record(void *context, const FilePiece *piece, Error *err)
{
    Recorder *recorder = context;
    const char *mark = piece->continues ? "+" : piece->bytes ? "" : "=";
    return buffer_print(&recorder->log, err, "%s%s@%d ", mark, piece->name, piece->frame) &&
           (!piece->bytes || buffer_append(&recorder->bytes, piece->bytes->data, piece->bytes->size, err));
}

static void encode(const char *name, int first, int count, int total, bool still, Recorder *recorder)
{
    Encoder encoder = {0};
    Sequence sequence = {"a", first, count, total, .fps = 10};
    assert_succeeds(encoder_open(&encoder, format_find(name, &err), NULL, sequence, (Sink){record, recorder}, &err));
    for (int index = first; index < first + count; index++) {
        Frame frame = {.image = {.width = 1, .height = 1, .pixels = &(Color){(uint8_t)index, 0, 0, 255}}};
        assert_succeeds(encoder_add(&encoder, &frame, still && index > first, &err));
    }
    assert_succeeds(encoder_finish(&encoder, &err));
    encoder_close(&encoder);
}

static void assert_logged(Recorder *recorder, const char *expected)
{
    assert_string_equal((char *)recorder->log.data, expected);
    buffer_free(&recorder->log);
    buffer_free(&recorder->bytes);
}

TEST(frames_are_numbered_files_unless_there_is_one)
{
    Recorder recorder = {0};
    encode("png", 0, 1, 1, false, &recorder);
    encode("png", 2, 2, 5, true, &recorder);
    assert_logged(&recorder, "a.png@0 a_0002.png@2 =a_0003.png@3 ");
}

TEST(the_parts_of_an_animation_join_into_the_whole)
{
    Recorder whole = {0}, parts = {0};
    encode("apng", 0, 3, 3, false, &whole);
    encode("apng", 0, 1, 3, false, &parts);
    encode("apng", 1, 2, 3, false, &parts);
    assert_int_equal(parts.bytes.size, whole.bytes.size);
    assert_memory_equal(parts.bytes.data, whole.bytes.data, whole.bytes.size);
    assert_logged(&whole, "a.apng@0 +a.apng@1 +a.apng@2 +a.apng@3 ");
    assert_logged(&parts, "a.apng@0 a.apng@1 +a.apng@2 +a.apng@3 ");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(frames_are_numbered_files_unless_there_is_one),
        cmocka_unit_test(the_parts_of_an_animation_join_into_the_whole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
