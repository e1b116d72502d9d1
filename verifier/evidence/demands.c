#include "verifier/evidence/demands.h"

#include <stdlib.h>

const char *demands_add_witness(struct demands *demands, const char *vkey)
{
    const char *problem;

    if (demands->witness_count == MOST_WITNESSES)
        return "at most 64 witnesses can be given";
    problem = vkey_read(&demands->witnesses[demands->witness_count], vkey);
    demands->witness_count += problem == NULL;
    return problem;
}

const char *demands_set_quorum(struct demands *demands, uint64_t quorum)
{
    if (demands->quorum > 0)
        return "a quorum can be given only once";
    if (quorum == 0 || quorum > MOST_WITNESSES)
        return "a quorum is a number of witnesses, from 1 to 64";
    demands->quorum = (size_t)quorum;
    return NULL;
}

const char *demands_set_log(struct demands *demands, const char *path)
{
    if (demands->log_path != NULL)
        return "only one log can be given";
    demands->log_path = strdup(path);
    return demands->log_path != NULL ? NULL : "out of memory";
}

const char *demands_set_log_origin(struct demands *demands, const char *origin)
{
    if (demands->log_origin[0] != '\0')
        return "only one origin can be given";
    if (!log_origin_is_valid(origin, strlen(origin)))
        return "a log's origin is " LOG_ORIGIN_PREFIX " and 32 lower-case hex digits";
    memcpy(demands->log_origin, origin, LOG_ORIGIN_SIZE);
    return NULL;
}

const char *demands_add_authority(struct demands *demands, struct source *source)
{
    struct buf pem = {0};
    const char *problem = source_start(source) && source_read_all(source, &pem)
                              ? authority_read(&demands->authority, pem.data, pem.len)
                              : source->error;

    buf_free(&pem);
    return problem;
}

size_t demands_first_with_key(const struct demands *demands, size_t place)
{
    size_t first = 0;

    while (memcmp(demands->witnesses[first].key.public, demands->witnesses[place].key.public,
                  KEY_BYTES) != 0)
        first++;
    return first;
}

static size_t count_keys(const struct demands *demands)
{
    size_t count = 0;

    for (size_t i = 0; i < demands->witness_count; i++)
        count += demands_first_with_key(demands, i) == i;
    return count;
}

const char *demands_check_quorum(const struct demands *demands)
{
    return demands->quorum > count_keys(demands)
               ? "the quorum is more than the number of different witnesses given"
               : NULL;
}

size_t demands_quorum(const struct demands *demands)
{
    return demands->quorum > 0 ? demands->quorum : count_keys(demands);
}

void demands_free(struct demands *demands)
{
    for (size_t i = 0; i < demands->witness_count; i++)
        vkey_free(&demands->witnesses[i]);
    authority_free(&demands->authority);
    free(demands->log_path);
}
