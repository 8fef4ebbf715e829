// MP4, WebM and GIF. Frames reach FFmpeg in the form that its encoder takes, as its own conversions are several times
// slower, and its palette filters either hold the whole film or flicker.
#include <stdio.h>

#include "formats/format.h"
#include "formats/write/ffmpeg.h"
#include "formats/write/palette.h"
#include "formats/write/quality.h"
#include "formats/write/yuv.h"

// FFmpeg's own memory: what it starts with, and what its encoders take for each pixel.
#define PROCESS_BYTES (48 * MIB)
enum { H264_PIXEL_BYTES = 128, VP9_PIXEL_BYTES = 176, GIF_PIXEL_BYTES = 32 };

// The pictures' own transfer function is sRGB's, which players keep only if they are told.
#define COLOR_TAGS                                                                                                     \
    "-colorspace bt709 -color_primaries bt709 -color_trc iec61966-2-1 -color_range tv -chroma_sample_location center"

enum { CENTISECONDS = 100, SECONDS_BETWEEN_KEYFRAMES = 5 };

typedef struct FilmState {
    char program[PATH_MAX];
    Ffmpeg *ffmpeg; // NULL until the first frame.
    uint8_t *raw;   // One frame.
    Quantizer *quantizer;
} FilmState;

typedef struct FfmpegOptions {
    char text[400];
} FfmpegOptions;

static size_t mp4_bytes(int width, int height)
{
    return PROCESS_BYTES + (size_t)H264_PIXEL_BYTES * width * height;
}

static size_t webm_bytes(int width, int height)
{
    return PROCESS_BYTES + (size_t)VP9_PIXEL_BYTES * width * height;
}

static size_t gif_bytes(int width, int height)
{
    return PROCESS_BYTES + sizeof(Quantizer) + (size_t)GIF_PIXEL_BYTES * width * height;
}

static bool film_open(const Encoding *encoding, Error *err)
{
    return ffmpeg_find(encoding->format->name, ((FilmState *)encoding->state)->program, err);
}

static void film_close(const Encoding *encoding)
{
    FilmState *state = encoding->state;
    ffmpeg_close(state->ffmpeg);
    mem_free(state->raw);
    mem_free(state->quantizer);
}

static bool film_finish(const Encoding *encoding, Buffer *out, Error *err)
{
    return ffmpeg_finish(((FilmState *)encoding->state)->ffmpeg, out, err);
}

// Starts FFmpeg for raw frames of this shape, unless it runs already.
static bool start_once(const Encoding *encoding, int width, int height, const char *pixels, size_t frame_bytes,
                       const FfmpegOptions *output, Error *err)
{
    FilmState *state = encoding->state;
    if (state->ffmpeg)
        return true;
    FfmpegOptions input;
    snprintf(input.text, sizeof input.text, "-video_size %dx%d -framerate %.9g -pixel_format %s", width, height,
             encoding->sequence.fps, pixels);
    FfmpegJob job = {state->program, input.text, output->text, encoding->format->lasting_bytes(width, height),
                     encoding->sequence.reservation};
    state->raw = mem_alloc(frame_bytes, 1, err);
    state->ffmpeg = state->raw ? ffmpeg_start(job, err) : NULL;
    return state->ffmpeg != NULL;
}

static bool send_raw(const FilmState *state, Error *err)
{
    return ffmpeg_send(state->ffmpeg, (Bytes){state->raw, mem_size(state->raw)}, err);
}

// `best` and `worst` are the codec's constant rate factors for qualities of 100 and 1.
static FfmpegOptions video_options(const Encoding *encoding, const char *codec, double best, double worst)
{
    double loss = (double)(100 - ((const QualityOptions *)encoding->options)->quality) / 99;
    FfmpegOptions options;
    snprintf(options.text, sizeof options.text, "-crf %.0f -g %.0f " COLOR_TAGS " %s", best + loss * (worst - best),
             ceil(SECONDS_BETWEEN_KEYFRAMES * encoding->sequence.fps), codec);
    return options;
}

static bool write_video(const Encoding *encoding, const Image *image, YuvLayout layout, FfmpegOptions output,
                        Error *err)
{
    FilmState *state = encoding->state;
    const char *pixels = layout.has_alpha ? "yuva420p " COLOR_TAGS : "yuv420p " COLOR_TAGS;
    if (!start_once(encoding, layout.width, layout.height, pixels, yuv_bytes(layout), &output, err))
        return false;
    SIMD(yuv_from_image)(image, layout, state->raw);
    return send_raw(state, err);
}

static bool mp4_write(const Encoding *encoding, const Frame *frame, Buffer *out, Error *err)
{
    (void)out;
    const Image *image = &frame->image;
    YuvLayout even = {roundup(image->width, 2), roundup(image->height, 2), .has_alpha = false};
    // With the macroblock tree, this preset is as good as the next slower one, in 60% of the time and 8% more bytes.
    const char *codec = "-c:v libx264 -preset superfast -mbtree 1 -rc-lookahead 10 -movflags +faststart -f mp4";
    return write_video(encoding, image, even, video_options(encoding, codec, 14, 51), err);
}

static bool webm_write(const Encoding *encoding, const Frame *frame, Buffer *out, Error *err)
{
    (void)out;
    const Image *image = &frame->image;
    YuvLayout layout = {image->width, image->height, .has_alpha = image->transparent};
    const char *codec = "-c:v libvpx-vp9 -b:v 0 -deadline realtime -cpu-used 7 -lag-in-frames 0 -row-mt 1 -f webm";
    return write_video(encoding, image, layout, video_options(encoding, codec, 18, 63), err);
}

// A frame is its indices, and then its palette as words of ARGB.
static bool gif_write(const Encoding *encoding, const Frame *frame, Buffer *out, Error *err)
{
    (void)out;
    FilmState *state = encoding->state;
    const Image *image = &frame->image;
    const Sequence *sequence = &encoding->sequence;
    size_t pixels = (size_t)image->width * image->height;
    double period = CENTISECONDS / sequence->fps;
    FfmpegOptions output;
    snprintf(output.text, sizeof output.text, "-loop 0 -final_delay %.0f -f gif",
             round(sequence->total * period) - round((sequence->total - 1) * period));
    state->quantizer = state->quantizer ?: mem_alloc_zeroed(1, sizeof(Quantizer), err);
    if (!state->quantizer || !start_once(encoding, image->width, image->height, "pal8",
                                         pixels + PALETTE_SIZE * sizeof(uint32_t), &output, err))
        return false;
    SIMD(quantize)(state->quantizer, image, state->raw);
    for (size_t i = 0; i < PALETTE_SIZE; i++) {
        Color entry = state->quantizer->palette[i];
        uint32_t word = (i == PALETTE_CLEAR ? 0 : 0xFF000000) | entry.red << 16 | entry.green << 8 | entry.blue;
        memcpy(state->raw + pixels + i * sizeof word, &word, sizeof word);
    }
    return send_raw(state, err);
}

#define FILM                                                                                                           \
    .part = FRAME_PIXELS, .holds_frames = true, .sequential = true, .state_size = sizeof(FilmState),                   \
    .open = film_open, .close = film_close, .finish = film_finish

const Format mp4_format = {
    FILM,
    .name = "mp4",
    .media_type = "video/mp4",
    .help = "All frames as H.264 video, which plays everywhere; a transparent background turns white. It needs FFmpeg.",
    .options = PARAM_TABLE(QualityOptions, quality_rows),
    .write = mp4_write,
    .lasting_bytes = mp4_bytes,
};

const Format webm_format = {
    FILM,
    .name = "webm",
    .media_type = "video/webm",
    .help = "All frames as VP9 video, with alpha on a transparent background. It needs FFmpeg.",
    .options = PARAM_TABLE(QualityOptions, quality_rows),
    .write = webm_write,
    .lasting_bytes = webm_bytes,
};

const Format gif_format = {
    FILM,
    .name = "gif",
    .media_type = "image/gif",
    .help = "All frames as one GIF, which loops. It needs FFmpeg.",
    .most_fps = 50, // Browsers show a frame of 1 cs for 10.
    .write = gif_write,
    .lasting_bytes = gif_bytes,
};
