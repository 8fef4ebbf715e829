#include "client/arguments.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"

static FlagName respell(const char *name, size_t length, char from, char to)
{
    FlagName result;
    snprintf(result.text, sizeof result.text, "%.*s", (int)length, name);
    text_replace(result.text, from, to);
    return result;
}

FlagName flag_spelling(const char *name)
{
    return respell(name, strlen(name), '_', '-');
}

// "-" and negative numbers are values.
static bool is_flag(const char *word)
{
    return word[0] == '-' && (word[1] == '-' || isalpha((unsigned char)word[1]));
}

static const ClientOption *find_option(const ClientOption *options, const char *word, const char *name)
{
    for (const ClientOption *option = options; option->name; option++)
        if (word[1] == '-' ? !strcmp(option->name, name) : word[1] == option->letter && !word[2])
            return option;
    return NULL;
}

// Reads the flag at words[0] and its values. Returns how many words that took, or 0 on failure.
static int read_flag(char **words, const ClientOption *options, Flag *out, Error *err)
{
    char *word = words[0], *equals = strchr(word, '=');
    *out = (Flag){.name = respell(word + 2, strcspn(word + 2, "="), '-', '_'), .values = equals ? words : words + 1};
    const ClientOption *option = find_option(options, word, out->name.text);
    if (!option && word[1] != '-')
        return error_set(err, ERROR_INVALID, "there is no option %s; a parameter's flag starts with two dashes", word);
    if (option) {
        snprintf(out->name.text, sizeof out->name.text, "%s", option->name);
        out->own = true;
    }
    if (equals) {
        words[0] = equals + 1;
        out->value_count = 1;
    }
    while (out->values[out->value_count] && !is_flag(out->values[out->value_count]) &&
           (!option || (option->value && !out->value_count)))
        out->value_count++;
    if (option && option->value && !out->value_count)
        return error_param(err, option->name, "%s must follow it", option->value);
    if (option && !option->value && equals)
        return error_param(err, option->name, "it takes no value");
    return out->value_count + !equals;
}

bool arguments_read(int argc, char **argv, const ClientOption *options, Arguments *out, Error *err)
{
    out->options = options;
    out->word_count = out->flag_count = 0;
    out->words = mem_alloc(argc, sizeof *out->words, err);
    if (!out->words)
        return false;
    for (int at = 1, taken; at < argc; at += taken) {
        taken = 1;
        if (!is_flag(argv[at])) {
            out->words[out->word_count++] = argv[at];
            continue;
        }
        if (out->flag_count == ARGUMENTS_MOST_FLAGS)
            return error_set(err, ERROR_INVALID, "at most %d flags fit on a command line", ARGUMENTS_MOST_FLAGS);
        Flag *flag = &out->flags[out->flag_count++];
        taken = read_flag(argv + at, options, flag, err);
        if (!taken)
            return false;
        if (!flag->own && !out->word_count)
            return error_param(err, flag->name.text, "there is no such option; a kind's flags come after its name");
    }
    return true;
}

const char *arguments_option(const Arguments *arguments, const char *name)
{
    for (int i = arguments->flag_count - 1; i >= 0; i--) {
        const Flag *flag = &arguments->flags[i];
        if (flag->own && !strcmp(flag->name.text, name))
            return flag->value_count ? flag->values[0] : "";
    }
    return NULL;
}
