/* Allocations that fail as planned: ours, cJSON's, SQLite's and libcurl's. The real allocator stays
 * underneath, so ASan still sees every block. */
#include "test/faults/faults.h"

#include <cJSON.h>
#include <curl/curl.h>
#include <errno.h>
#include <search.h>
#include <sqlite3.h>
#include <stdarg.h>
#include <stdlib.h>

static bool fails(void)
{
    if (!plan_allocation_fails())
        return false;
    errno = ENOMEM;
    return true;
}

#define FALLIBLE(type, name, parameters, arguments, failure)                                       \
    WRAPPED(type, name, parameters);                                                               \
    type wrap_##name parameters                                                                    \
    {                                                                                              \
        return fails() ? (failure) : real_##name arguments;                                        \
    }

FALLIBLE(void *, malloc, (size_t size), (size), NULL)
FALLIBLE(void *, calloc, (size_t count, size_t size), (count, size), NULL)
FALLIBLE(void *, realloc, (void *old, size_t size), (old, size), NULL)
FALLIBLE(void *, reallocarray, (void *old, size_t count, size_t size), (old, count, size), NULL)
FALLIBLE(char *, strdup, (const char *text), (text), NULL)
FALLIBLE(int, vasprintf, (char **out, const char *format, va_list args), (out, format, args), -1)
FALLIBLE(int, __vasprintf_chk, (char **out, int flag, const char *format, va_list args),
         (out, flag, format, args), -1)

WRAPPED(void *, tsearch, (const void *key, void **root, comparison_fn_t compare));
WRAPPED(CURLcode, curl_global_init, (long flags));

void *wrap_tsearch(const void *key, void **root, comparison_fn_t compare)
{
    bool allocates = tfind(key, root, compare) == NULL;

    return allocates && fails() ? NULL : real_tsearch(key, root, compare);
}

CURLcode wrap_curl_global_init(long flags)
{
    return curl_global_init_mem(flags, wrap_malloc, free, wrap_realloc, wrap_strdup, wrap_calloc);
}

static sqlite3_mem_methods sqlite_own;

static void *sqlite_allocate(int size)
{
    return fails() ? NULL : sqlite_own.xMalloc(size);
}

static void *sqlite_resize(void *old, int size)
{
    return fails() ? NULL : sqlite_own.xRealloc(old, size);
}

void memory_install(void)
{
    sqlite3_mem_methods methods;

    cJSON_InitHooks(&(cJSON_Hooks){wrap_malloc, free});
    sqlite3_config(SQLITE_CONFIG_GETMALLOC, &sqlite_own);
    methods = sqlite_own;
    methods.xMalloc = sqlite_allocate;
    methods.xRealloc = sqlite_resize;
    if (sqlite3_config(SQLITE_CONFIG_MALLOC, &methods) != SQLITE_OK)
        abort();
}
