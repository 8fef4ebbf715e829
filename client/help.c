#include "client/help.h"

#include <errno.h>
#include <math.h>
#include <string.h>

#include "base/text.h"
#include "params/json.h"

enum { TEXT_COLUMN = 28, LINE_COLUMNS = 100 };

// A range that reaches this far only guards the arithmetic, and an error gives it to whoever passes it.
#define LEAST_UNSAID_LIMIT 1e9

// Goes on from `column`, and returns the column that it got to.
static int print_wrapped(const char *text, int column, int indent)
{
    while (*(text += strspn(text, " "))) {
        char word[LINE_COLUMNS];
        size_t length = MIN(strcspn(text, " "), sizeof word - 1);
        snprintf(word, sizeof word, "%.*s", (int)length, text);
        text_make_printable(word);
        if (column > indent && column + 1 + (int)length > LINE_COLUMNS)
            column = printf("\n%*s", indent, "") - 1;
        column += printf("%s%s", column > indent ? " " : "", word);
        text += length;
    }
    return column;
}

static int begin_row(const char *term, const char *text)
{
    int column = printf("  %s", term);
    if (column + 2 > TEXT_COLUMN)
        column = printf("\n") - 1;
    printf("%*s", TEXT_COLUMN - column, "");
    return print_wrapped(text, TEXT_COLUMN, TEXT_COLUMN);
}

void help_row(const char *term, const char *text)
{
    begin_row(term, text);
    putchar('\n');
}

void help_options(const ClientOption *options)
{
    puts("\nOptions:");
    for (const ClientOption *option = options; option->name; option++) {
        char term[256];
        int used = option->letter ? sprintf(term, "-%c, ", option->letter) : 0;
        snprintf(term + used, sizeof term - used, "--%s%s%s", flag_spelling(option->name).text,
                 option->value ? " " : "", option->value ? option->value : "");
        help_row(term, option->help);
    }
}

static void print_kinds(const cJSON *catalog)
{
    puts("\nKinds:");
    const cJSON *kind;
    cJSON_ArrayForEach (kind, json_get(catalog, "kinds"))
        help_row(json_get_text(kind, "name"), json_get_text(kind, "description"));
}

// As it would be typed after a flag.
static int print_value(const cJSON *value, const char *separator, char *out, size_t size)
{
    if (cJSON_IsNumber(value))
        return snprintf(out, size, "%.13g", value->valuedouble);
    if (!cJSON_IsArray(value))
        return snprintf(out, size, "%s",
                        cJSON_IsString(value) ? value->valuestring
                        : cJSON_IsTrue(value) ? "on"
                                              : "off");
    size_t used = 0;
    *out = '\0';
    for (const cJSON *item = value->child; item && used + strlen(separator) < size; item = item->next) {
        if (cJSON_IsNull(item))
            continue;
        used += snprintf(out + used, size - used, "%s", used ? separator : "");
        used += print_value(item, separator, out + used, size - used);
    }
    return (int)used;
}

static int print_fact(const char *label, const cJSON *value, const char *separator, int column)
{
    char text[512], sentence[sizeof text + 32];
    if (!value)
        return column;
    print_value(value, separator, text, sizeof text);
    snprintf(sentence, sizeof sentence, "%s %s.", label, text);
    return print_wrapped(sentence, column, TEXT_COLUMN);
}

static const char *placeholder(const cJSON *property)
{
    const char *type = json_get_text(property, "x-type");
    if (json_get(property, "x-parts"))
        return " A,B";
    static const char *const placeholders[][2] = {
        {"bool", ""},        {"int", " N"},       {"float", " X"},      {"vector", " X,Y,Z"},
        {"color", " COLOR"}, {"choice", " NAME"}, {"assets", " FILES"}, {"json", " JSON|@FILE"},
    };
    for (size_t i = 0; i < COUNT_OF(placeholders); i++)
        if (!strcmp(placeholders[i][0], type))
            return placeholders[i][1];
    return " TEXT";
}

static void print_property(const cJSON *property)
{
    char text[256];
    snprintf(text, sizeof text, "--%s%s", flag_spelling(property->string).text, placeholder(property));
    int column = begin_row(text, json_get_text(property, "description"));
    double most = json_get_number(property, "maximum", INFINITY);
    if (most < LEAST_UNSAID_LIMIT) {
        snprintf(text, sizeof text, "From %.13g to %.13g.", json_get_number(property, "minimum", 0), most);
        column = print_wrapped(text, column, TEXT_COLUMN);
    }
    column = print_fact("One of", json_get(property, "enum"), ", ", column);
    column = print_fact("Built in:", json_get(property, "x-names"), ", ", column);
    print_fact("Default:", json_get(property, "default"), ",", column);
    putchar('\n');
}

typedef enum HelpSection { SECTION_OWN, SECTION_PICTURES, SECTION_FINISHING, SECTION_REST, SECTION_COUNT } HelpSection;

static HelpSection section_of(const cJSON *catalog, const cJSON *property)
{
    const cJSON *kind;
    cJSON_ArrayForEach (kind, json_get(catalog, "kinds"))
        if (!kind_has_param(kind, property->string))
            return SECTION_OWN;
    return json_get_bool(property, "x-pictures-only") ? SECTION_PICTURES
           : json_get_bool(property, "x-finishing")   ? SECTION_FINISHING
                                                      : SECTION_REST;
}

static bool has_option(const ClientOption *options, const char *name)
{
    while (options->name && strcmp(options->name, name) != 0)
        options++;
    return options->name;
}

static void print_kind(const cJSON *catalog, const cJSON *kind, const ClientOption *options)
{
    static const char *const titles[SECTION_COUNT] = {"Parameters", "Camera and picture", "Finishing",
                                                      "Frames and tiles"};
    bool saves = has_option(options, "output");
    printf("Usage: %s %s [--PARAM VALUE]... %s\n", program_invocation_short_name, json_get_text(kind, "name"),
           saves ? "-o FILE" : "[OPTION]...");
    print_wrapped(json_get_text(kind, "description"), 0, 0);
    putchar('\n');
    if (saves) {
        char formats[256];
        print_value(json_get(kind, "formats"), ", ", formats, sizeof formats);
        printf("\nFormats: %s\n", formats);
    }
    for (HelpSection section = 0; section < SECTION_COUNT; section++) {
        printf("\n%s:\n", titles[section]);
        const cJSON *property;
        cJSON_ArrayForEach (property, kind_properties(kind))
            if (section_of(catalog, property) == section && !has_option(options, property->string))
                print_property(property);
    }
    help_options(options);
}

bool help_print(DaemonClient *daemon, const Arguments *arguments, const char *kind, void (*print_usage)(void),
                Error *err)
{
    bool connected =
        daemon_connect(daemon, arguments_option(arguments, "url"), true, err) && daemon_read_catalog(daemon, err);
    if (!kind) {
        print_usage();
        if (connected)
            print_kinds(daemon->catalog);
        return true;
    }
    const cJSON *entry = connected ? daemon_kind(daemon, kind, err) : NULL;
    if (entry)
        print_kind(daemon->catalog, entry, arguments->options);
    return entry;
}
