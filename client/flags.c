#include "client/flags.h"

#include <glob.h>
#include <string.h>
#include <unistd.h>

#include "base/natural_order.h"
#include "base/text.h"
#include "client/daemon.h"
#include "client/local_file.h"
#include "params/json.h"
#include "params/params.h"

static bool add_text(cJSON **list, const char *text, Error *err)
{
    *list = json_checked(json_append(*list, cJSON_CreateString(text)), err);
    return *list;
}

static bool add_matches(cJSON **list, const char *pattern, Error *err)
{
    if (access(pattern, F_OK) == 0 || !strpbrk(pattern, "*?[~"))
        return add_text(list, pattern, err);
    glob_t found;
    bool added = glob(pattern, GLOB_NOSORT | GLOB_TILDE, NULL, &found) == 0 ||
                 error_set(err, ERROR_NOT_FOUND, "no file matches %s", pattern);
    if (added)
        natural_sort(found.gl_pathv, found.gl_pathc);
    for (size_t i = 0; added && i < found.gl_pathc; i++)
        added = add_text(list, found.gl_pathv[i], err);
    globfree(&found);
    return added;
}

// Commas separate files, unless the whole word is a file's name.
static bool add_word(cJSON **list, char *word, Error *err)
{
    if (access(word, F_OK) == 0)
        return add_text(list, word, err);
    for (char *rest, *part = strtok_r(word, ",", &rest); part; part = strtok_r(NULL, ",", &rest))
        if (!add_matches(list, part + strspn(part, " "), err))
            return false;
    return true;
}

static cJSON *read_files(const Flag *flag, const cJSON *property, Error *err)
{
    // Several words are a pattern that the shell expanded, in an order that would shuffle a simulation's frames.
    if (json_has_text(property, "x-asset", "particles"))
        natural_sort(flag->values, flag->value_count);
    cJSON *list = json_checked(cJSON_CreateArray(), err);
    for (int i = 0; list && i < flag->value_count; i++) {
        if (!add_word(&list, flag->values[i], err)) {
            cJSON_Delete(list);
            error_blame(err, flag->name.text);
            return NULL;
        }
    }
    return list;
}

static bool names_json_file(const char *word)
{
    const char *extension = strrchr(word, '.');
    return extension && !strcmp(extension, ".json");
}

static cJSON *read_value(const Flag *flag, const cJSON *property, Error *err)
{
    const char *name = flag->name.text, *type = json_get_text(property, "x-type");
    if (!flag->value_count && !strcmp(type, "bool"))
        return json_checked(cJSON_CreateTrue(), err);
    if (flag->value_count && !strcmp(type, "assets"))
        return read_files(flag, property, err);
    if (flag->value_count == 1 && !strcmp(type, "json") && flag->values[0][0] == '@')
        return local_file_json(flag->values[0] + 1, err);
    if (flag->value_count == 1 && !strcmp(type, "json") && names_json_file(flag->values[0])) {
        error_record(err, ERROR_INVALID, name, "to read it from a file, write @%s", flag->values[0]);
        return NULL;
    }
    if (flag->value_count == 1)
        return param_from_text(name, type, flag->values[0], err);
    if (flag->value_count)
        error_record(err, ERROR_INVALID, name, "it takes one value, but \"%s\" follows \"%s\"%s", flag->values[1],
                     flag->values[0], strcmp(type, "vector") != 0 ? "" : "; write a vector as 1,2,3");
    else
        error_record(err, ERROR_INVALID, name, "a value must follow it");
    return NULL;
}

static bool refuse_unknown(const char *name, const cJSON *kind, const ClientOption *options, Error *err)
{
    Suggestion suggestion = {.word = name};
    const cJSON *property;
    cJSON_ArrayForEach (property, kind_properties(kind))
        suggestion_offer(&suggestion, property->string);
    for (const ClientOption *option = options; option->name; option++)
        suggestion_offer(&suggestion, option->name);
    return error_param(err, name, "%s has no such flag; the nearest is --%s", json_get_text(kind, "name"),
                       flag_spelling(suggestion.nearest ? suggestion.nearest : "help").text);
}

static bool add_flag(cJSON **params, const Flag *flag, const cJSON *kind, const ClientOption *options, Error *err)
{
    const char *name = flag->name.text;
    const cJSON *property = json_get(kind_properties(kind), name);
    bool negated = !property && !flag->value_count && !strncmp(name, "no_", 3) &&
                   json_has_text(json_get(kind_properties(kind), name + 3), "x-type", "bool");
    if (!property && !negated)
        return refuse_unknown(name, kind, options, err);
    name += negated ? 3 : 0;
    if (json_get(*params, name))
        return error_param(err, name, "it is given twice");
    cJSON *value = negated ? json_checked(cJSON_CreateFalse(), err) : read_value(flag, property, err);
    if (!value)
        return false;
    *params = json_checked(json_with(*params, name, value), err);
    return *params;
}

cJSON *flags_read(const Arguments *arguments, const cJSON *kind, Error *err)
{
    cJSON *params = json_checked(cJSON_CreateObject(), err);
    for (int i = 0; params && i < arguments->flag_count; i++) {
        if (!arguments->flags[i].own && !add_flag(&params, &arguments->flags[i], kind, arguments->options, err)) {
            cJSON_Delete(params);
            return NULL;
        }
    }
    return params;
}

// The parameter that takes the kind's files, or NULL.
static const char *input_param(const cJSON *kind)
{
    const cJSON *property;
    cJSON_ArrayForEach (property, kind_properties(kind))
        if (kind_takes_assets(kind, property->string))
            return property->string;
    return NULL;
}

bool flags_check_words(const Arguments *arguments, int expected, const cJSON *kind, Error *err)
{
    if (arguments->word_count <= expected)
        return true;
    const char *word = arguments->words[expected], *input = input_param(kind);
    if (!input)
        return error_set(err, ERROR_INVALID, "no flag comes before \"%s\"", word);
    return error_set(err, ERROR_INVALID, "no flag comes before \"%s\"; input files follow --%s", word,
                     flag_spelling(input).text);
}

bool flags_check_input(const cJSON *params, const cJSON *kind, Error *err)
{
    const cJSON *name;
    cJSON_ArrayForEach (name, json_get(json_get(kind, "schema"), "required"))
        if (cJSON_IsString(name) && kind_takes_assets(kind, name->valuestring) && !json_get(params, name->valuestring))
            return error_param(err, name->valuestring, "%s is missing; give it a file", name->valuestring);
    return true;
}
