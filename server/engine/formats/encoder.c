#include "formats/encoder.h"

#include <stdio.h>

#include "base/clock.h"

bool encoder_open(Encoder *encoder, const Format *format, const void *options, Sequence sequence, Sink sink, Error *err)
{
    assert(!format->sequential || sequence.count == sequence.total);
    if (!format->write_animation)
        sequence.animation = NULL;
    void *state = mem_alloc_zeroed(1, format->state_size, err);
    *encoder = (Encoder){{format, sequence, sequence.first, options, state}, .sink = sink};
    return state && (!format->open || format->open(&encoder->encoding, err));
}

void encoder_close(Encoder *encoder)
{
    if (encoder->encoding.state && encoder->encoding.format->close)
        encoder->encoding.format->close(&encoder->encoding);
    mem_free(encoder->encoding.state);
    *encoder = (Encoder){0};
}

// A vertex animation is written when frame 0 comes. That is made even so, which gives a job its counts.
unsigned encoder_parts(const Encoder *encoder, int index)
{
    return encoder->encoding.sequence.animation && index > 0 ? 0 : format_parts(encoder->encoding.format);
}

static bool pass_on(Encoder *encoder, const Frame *frame, Buffer *bytes, Error *err)
{
    const Encoding *encoding = &encoder->encoding;
    const Sequence *sequence = &encoding->sequence;
    const Format *format = encoder->encoding.format;
    bool numbered = sequence->total > 1 && !format->holds_frames && !sequence->animation;
    char name[48];
    if (numbered)
        snprintf(name, sizeof name, "%s_%04d.%s", sequence->name, encoding->frame, format->name);
    else
        snprintf(name, sizeof name, "%s.%s", sequence->name, format->name);
    FilePiece piece = {
        .name = name,
        .frame = encoder->has_begun ? encoding->frame : sequence->first,
        .origin = frame && frame->has_origin && (numbered || encoding->frame == 0) ? &frame->origin : NULL,
        .continues = format->holds_frames && encoder->has_begun,
        .bytes = bytes,
    };
    encoder->has_begun = true;
    return encoder->sink.take(encoder->sink.context, &piece, err);
}

static bool pass_side_file(void *context, const char *name, Buffer *bytes, Error *err)
{
    const Sink *sink = context;
    return sink->take(sink->context, &(FilePiece){.name = name, .is_side_file = true, .bytes = bytes}, err);
}

// For NULL, what follows the frames.
static bool encode(Encoder *encoder, const Frame *frame, Error *err)
{
    const Format *format = encoder->encoding.format;
    const Encoding *encoding = &encoder->encoding;
    Buffer bytes = {0};
    double start = clock_now();
    bool ok = !frame                         ? format->finish(encoding, &bytes, err)
              : encoding->sequence.animation ? format->write_animation(encoding, &bytes, err)
                                             : format->write(encoding, frame, &bytes, err);
    encoder->encode_ms += clock_milliseconds_since(start);
    ok = ok && ((format->holds_frames && !bytes.size) || pass_on(encoder, frame, &bytes, err));
    buffer_free(&bytes);
    if (ok && frame && encoding->frame == 0 && format->write_side_files)
        return format->write_side_files(frame, pass_side_file, &encoder->sink, err);
    return ok;
}

bool encoder_add(Encoder *encoder, const Frame *frame, bool repeats, Error *err)
{
    Encoding *encoding = &encoder->encoding;
    assert(encoding->frame < encoding->sequence.first + encoding->sequence.count);
    bool ok = true;
    if (encoder_parts(encoder, encoding->frame))
        ok = repeats && !encoder->encoding.format->holds_frames ? pass_on(encoder, frame, NULL, err)
                                                                : encode(encoder, frame, err);
    encoding->frame++;
    return ok;
}

bool encoder_finish(Encoder *encoder, Error *err)
{
    const Encoding *encoding = &encoder->encoding;
    assert(encoding->frame == encoding->sequence.first + encoding->sequence.count);
    return !encoder->encoding.format->finish || encoding->frame < encoding->sequence.total ||
           encode(encoder, NULL, err);
}

// The format writes straight into `out`, so no sink is needed.
bool format_encode(const Format *format, const void *options, const Frame *frame, Buffer *out, Error *err)
{
    Encoder encoder = {0};
    void *defaults = options ? NULL : mem_alloc(1, format->options.size, err);
    Sequence lone = {.count = 1, .total = 1, .fps = 1};
    bool ok = (options || (defaults && params_read_some((ParamGroup){&format->options, defaults}, NULL, "", err))) &&
              encoder_open(&encoder, format, options ? options : defaults, lone, (Sink){0}, err) &&
              format->write(&encoder.encoding, frame, out, err) &&
              (!format->finish || format->finish(&encoder.encoding, out, err));
    encoder_close(&encoder);
    mem_free(defaults);
    return ok;
}
