// The OpenAPI document: openapi_base.json, completed from the route table, the kinds and the formats.
#include <ctype.h>
#include <string.h>

#include "api/reply.h"
#include "api/routes.h"
#include "base/version.h"
#include "kinds/scene.h"
#include "kinds/terrain_edits.h"
#include "pipeline/job_spec.h"

EMBED(openapi_base, "server/daemon/api/openapi_base.json");

#define KIND_SLOT "{kind}"
enum { TEXT_BYTES = 128 };

static cJSON *copy_of(const cJSON *json)
{
    return cJSON_Duplicate(json, true);
}

static cJSON *take(cJSON *object, const char *key)
{
    return cJSON_DetachItemFromObjectCaseSensitive(object, key);
}

static cJSON *object_of(const char *key, cJSON *item)
{
    return json_with(cJSON_CreateObject(), key, item);
}

static cJSON *reference(const char *section, const char *name)
{
    char target[2 * TEXT_BYTES];
    snprintf(target, sizeof target, "#/components/%s/%s", section, name);
    return object_of("$ref", cJSON_CreateString(target));
}

// As in "runTerrain" and "TerrainParams".
static const char *named_for(const char *before, const Kind *kind, const char *after, char name[TEXT_BYTES])
{
    snprintf(name, TEXT_BYTES, "%s%c%s%s", before, toupper((unsigned char)kind->name[0]), kind->name + 1, after);
    return name;
}

static cJSON *kind_schema(const Kind *kind)
{
    cJSON *description = kind_describe(kind), *schema = take(description, "schema");
    cJSON_Delete(description);
    return schema;
}

// `kind` may be NULL, for all of them.
static cJSON *format_schema(const Kind *kind)
{
    cJSON *names = cJSON_CreateArray();
    for (const Format *const *format = formats; *format; format++) {
        if (!kind || kind_supports(kind, *format))
            names = json_append(names, cJSON_CreateString((*format)->name));
    }
    return json_with(object_of("type", cJSON_CreateString("string")), "enum", names);
}

static cJSON *file_content(const Kind *kind)
{
    cJSON *content = cJSON_CreateObject();
    for (const Format *const *format = formats; *format; format++) {
        if ((!kind || kind_supports(kind, *format)) && !json_get(content, (*format)->media_type))
            content = json_with(content, (*format)->media_type, cJSON_CreateObject());
    }
    return content;
}

static cJSON *parameter(const char *name, const char *place, bool required)
{
    cJSON *json = json_with_text(json_with_text(cJSON_CreateObject(), "name", name), "in", place);
    return json_with_bool(json, "required", required);
}

static cJSON *query_parameter(const cJSON *schema, const cJSON *property)
{
    bool required = false;
    const cJSON *name;
    cJSON_ArrayForEach (name, json_get(schema, "required"))
        required |= strcmp(name->valuestring, property->string) == 0;
    cJSON *json = parameter(property->string, "query", required);
    json = json_with(json, "description", copy_of(json_get(property, "description")));
    if (json_has_text(property, "x-type", "json"))
        return json_with(json, "content", object_of(MEDIA_JSON, object_of("schema", cJSON_CreateObject())));
    return json_with(json_with_bool(json, "explode", false), "schema", copy_of(property));
}

// Takes over `schema`.
static cJSON *with_query(cJSON *parameters, cJSON *schema)
{
    if (!schema)
        return json_append(parameters, NULL);
    const cJSON *property;
    cJSON_ArrayForEach (property, json_get(schema, "properties"))
        parameters = json_append(parameters, query_parameter(schema, property));
    cJSON_Delete(schema);
    return parameters;
}

static cJSON *with_parameters(cJSON *operation, const Route *route, const Kind *kind)
{
    cJSON *list = json_get(operation, "parameters") ? take(operation, "parameters") : cJSON_CreateArray();
    if (route->query)
        list = with_query(list, params_schema(&(ParamGroup){route->query, NULL}, 1));
    if (kind)
        list = json_append(list, json_with(parameter("format", "path", true), "schema", format_schema(kind)));
    if (kind && route->body == BODY_NONE)
        list = with_query(list, kind_schema(kind));
    return json_with(operation, "parameters", list);
}

// In the base document, "content": "files" stands for the formats' media types.
static cJSON *with_responses(cJSON *operation, const Kind *kind)
{
    cJSON *responses = cJSON_CreateObject();
    const cJSON *each;
    cJSON_ArrayForEach (each, json_get(operation, "responses")) {
        cJSON *response = copy_of(each);
        if (cJSON_IsString(json_get(response, "content"))) {
            cJSON_Delete(take(response, "content"));
            response = json_with(response, "content", file_content(kind));
        }
        responses = json_with(responses, each->string, response);
    }
    cJSON_Delete(take(operation, "responses"));
    responses = json_with(responses, "4XX", reference("responses", "Problem"));
    return json_with(operation, "responses", json_with(responses, "5XX", reference("responses", "Problem")));
}

static cJSON *with_kind(cJSON *operation, const Route *route, const Kind *kind)
{
    char name[TEXT_BYTES];
    operation = json_with_text(operation, "operationId", named_for(route->name, kind, "", name));
    operation = json_with_text(operation, "description", kind->help);
    if (route->body == BODY_NONE)
        return operation;
    cJSON *media = object_of("schema", reference("schemas", named_for("", kind, "Params", name)));
    cJSON *content = json_with(object_of(MEDIA_JSON, media), "application/octet-stream", cJSON_CreateObject());
    return json_with(operation, "requestBody", object_of("content", content));
}

static cJSON *describe_operation(const cJSON *operations, const Route *route, const Kind *kind)
{
    cJSON *operation = copy_of(json_get(operations, route->name));
    operation = kind ? with_kind(operation, route, kind) : json_with_text(operation, "operationId", route->name);
    operation = with_responses(with_parameters(operation, route, kind), kind);
    if (route->takes_tickets)
        return json_with(operation, "security", cJSON_Parse("[{\"token\": []}, {\"ticket\": []}, {}]"));
    return route->open ? json_with(operation, "security", cJSON_CreateArray()) : operation;
}

// With a kind, it takes the place of {kind} in the route's path.
static cJSON *with_route(cJSON *paths, const cJSON *operations, const Route *route, const Kind *kind)
{
    char path[TEXT_BYTES], method[8] = "";
    const char *slot = kind ? strstr(route->path, KIND_SLOT) : strchr(route->path, '\0');
    snprintf(path, sizeof path, "%.*s%s%s", (int)(slot - route->path), route->path, kind ? kind->name : "",
             kind ? slot + strlen(KIND_SLOT) : "");
    for (size_t i = 0; route->method[i]; i++)
        method[i] = (char)tolower((unsigned char)route->method[i]);
    cJSON *item = json_get(paths, path) ? take(paths, path) : cJSON_CreateObject();
    return json_with(paths, path, json_with(item, method, describe_operation(operations, route, kind)));
}

static cJSON *describe_paths(const cJSON *operations)
{
    cJSON *paths = cJSON_CreateObject();
    for (const Route *route = routes; route < routes + route_count; route++) {
        if (!strstr(route->path, KIND_SLOT))
            paths = with_route(paths, operations, route, NULL);
        for (const Kind *const *kind = kinds; *kind && strstr(route->path, KIND_SLOT); kind++)
            paths = with_route(paths, operations, route, *kind);
    }
    return paths;
}

static cJSON *job_request_schema(const Kind *kind)
{
    char name[TEXT_BYTES];
    cJSON *properties = object_of("kind", object_of("const", cJSON_CreateString(kind->name)));
    properties = json_with(properties, "params", reference("schemas", named_for("", kind, "Params", name)));
    cJSON *list = json_with(object_of("type", cJSON_CreateString("array")), "items", format_schema(kind));
    list = json_with(list, "default", cJSON_CreateStringArray((const char *const[]){JOB_USUAL_FORMAT}, 1));
    cJSON *schema = json_with_text(object_of("type", cJSON_CreateString("object")), "title", kind->name);
    schema = json_with(schema, "properties", json_with(properties, "formats", list));
    schema = json_with(schema, "required", cJSON_CreateStringArray((const char *const[]){"kind"}, 1));
    return json_with_bool(schema, "additionalProperties", false);
}

static cJSON *with_kind_schemas(cJSON *components)
{
    cJSON *schemas = take(components, "schemas"), *requests = cJSON_CreateArray();
    for (const Kind *const *kind = kinds; *kind; kind++) {
        char name[TEXT_BYTES];
        schemas = json_with(schemas, named_for("", *kind, "Params", name), kind_schema(*kind));
        requests = json_append(requests, job_request_schema(*kind));
    }
    schemas = json_with(schemas, "Edits", terrain_edits_schema());
    schemas = json_with(schemas, "TicketRequest", params_schema(&(ParamGroup){&ticket_request_table, NULL}, 1));
    schemas = json_with(schemas, "JobRequest", object_of("oneOf", requests));
    return json_with(components, "schemas", json_with(schemas, "Format", format_schema(NULL)));
}

bool serve_openapi(Exchange *exchange, Error *err)
{
    const char *url = exchange->api->services.settings->public_url;
    cJSON *document = cJSON_Parse(openapi_base), *operations = take(document, "operations");
    cJSON *info = json_with_text(take(document, "info"), "version", ISOFORGE_VERSION);
    cJSON *components = with_kind_schemas(take(document, "components"));
    cJSON *servers = json_append(cJSON_CreateArray(), object_of("url", cJSON_CreateString(url ? url : "/")));
    document = json_with(json_with(document, "info", info), "servers", servers);
    document = json_with(json_with(document, "paths", describe_paths(operations)), "components", components);
    cJSON_Delete(operations);
    return reply_json(exchange, MHD_HTTP_OK, json_checked(document, err), err);
}
