#include "base/context.h"

static Context default_context = CONTEXT_INITIALIZER;
static _Thread_local Context *current;

Context *context_current(void)
{
    return current ? current : &default_context;
}

Context *context_switch(Context *context)
{
    Context *previous = context_current();
    current = context;
    if (context->locale)
        uselocale(context->locale);
    return previous;
}
