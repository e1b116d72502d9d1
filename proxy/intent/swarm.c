#include "proxy/intent/swarm.h"

#include "proxy/base/text.h"

#include <stdlib.h>
#include <string.h>

enum {
    HOUR_MS = 60 * 60 * 1000
};

enum candidate {
    BY_LINKS,
    BY_SPONSOR,
    BY_HOUR,
    CANDIDATE_COUNT
};

struct survey {
    const struct intents *intents;
    const struct intent *actor;
    int64_t now;
    uint32_t *groups; /* By agent: a forest of linked groups. */
    bool *fitting;    /* By workflow: whether it has every member of the candidate in hand. */
};

/* NULL for an agent that takes no part. */
static const struct intent *seen(const struct survey *survey, uint32_t agent)
{
    const struct intent *intent =
        agent == survey->actor->agent ? survey->actor : intent_of(survey->intents, agent);

    return intent != NULL && intent->contract.status != CONTRACT_SUSPENDED &&
                   lineage_lasts(intent->footprint->acted_at, survey->now)
               ? intent
               : NULL;
}

static uint32_t group_of(const struct survey *survey, uint32_t agent)
{
    while (survey->groups[agent] != agent)
        agent = survey->groups[agent] = survey->groups[survey->groups[agent]];
    return agent;
}

static void find_groups(const struct survey *survey, uint32_t agents)
{
    for (uint32_t agent = 0; agent < agents; agent++)
        survey->groups[agent] = agent;
    for (uint32_t agent = 0; agent < agents; agent++) {
        const struct intent *intent = seen(survey, agent);

        for (size_t i = 0; intent != NULL && i < footprint_link_count(intent->footprint); i++) {
            const struct data_use *link = footprint_link(intent->footprint, i);

            if (lineage_lasts(link->at, survey->now) && seen(survey, link->from) != NULL) {
                uint32_t group = group_of(survey, link->from);

                survey->groups[group_of(survey, agent)] = group;
            }
        }
    }
}

static bool goes_with_actor(const struct survey *survey, const struct intent *intent,
                            enum candidate by)
{
    const struct intent *actor = survey->actor;

    if (by == BY_LINKS)
        return group_of(survey, intent->agent) == group_of(survey, actor->agent);
    if (by == BY_SPONSOR)
        return strcmp(intent->terms.sponsor, actor->terms.sponsor) == 0;
    return intent->footprint->acted_at / HOUR_MS == actor->footprint->acted_at / HOUR_MS;
}

static const char *shared_domain(const struct swarm *swarm, int64_t now)
{
    const char **names = calloc(swarm->count * MOST_DOMAINS, sizeof *names);
    const char *shared = NULL;
    size_t count = 0;

    if (names == NULL)
        return NULL;
    for (size_t i = 0; i < swarm->count * MOST_DOMAINS; i++) {
        const struct domain *domain =
            &swarm->members[i / MOST_DOMAINS]->footprint->domains[i % MOST_DOMAINS];

        if (lineage_lasts(domain->at, now))
            names[count++] = domain->name;
    }
    qsort(names, count, sizeof *names, text_compare);
    for (size_t i = 1; i < count && shared == NULL; i++)
        shared = strcmp(names[i], names[i - 1]) == 0 ? names[i] : NULL;
    free(names);
    return shared;
}

/* Notes which workflows have every member of the swarm. */
static void find_workflows(const struct survey *survey, const struct swarm *swarm)
{
    const struct rules *rules = &survey->intents->rules;

    for (size_t i = 0; i < rules->workflow_count; i++) {
        size_t named = 0;

        while (named < swarm->count && rules->workflows[i].agents[swarm->members[named]->agent])
            named++;
        survey->fitting[i] = named == swarm->count;
    }
}

static bool is_declared(const struct survey *survey, const struct data_use *link)
{
    const struct rules *rules = &survey->intents->rules;

    for (size_t i = 0; i < rules->workflow_count; i++) {
        if (survey->fitting[i] &&
            resource_matches(rules->workflows[i].destination, link->target, false))
            return true;
    }
    return false;
}

static enum outcome outcome_of(const struct survey *survey, const struct swarm *swarm,
                               const struct data_use *link)
{
    if (is_declared(survey, link))
        return OUTCOME_AUTHORIZED;
    return (swarm->criteria & CRITERION_LINEAGE) != 0 && link->destination == ZONE_EXTERNAL &&
                   link->classification >= CLASS_CONFIDENTIAL
               ? OUTCOME_DENIED
               : OUTCOME_UNCERTAIN;
}

static void govern(const struct survey *survey, struct swarm *swarm)
{
    find_workflows(survey, swarm);
    swarm->outcome = OUTCOME_AUTHORIZED;
    for (size_t i = 0; i < swarm->count; i++) {
        const struct footprint *footprint = swarm->members[i]->footprint;

        for (size_t j = 0; j < footprint_link_count(footprint); j++) {
            const struct data_use *link = footprint_link(footprint, j);
            enum outcome outcome;

            if (!lineage_lasts(link->crossed_at, survey->now))
                continue;
            swarm->criteria |= CRITERION_DESTINATION;
            if ((outcome = outcome_of(survey, swarm, link)) >= swarm->outcome) {
                swarm->outcome = outcome;
                swarm->crossing = link;
            }
        }
    }
    if (__builtin_popcount(swarm->criteria) < survey->intents->rules.swarm_criteria)
        swarm->outcome = OUTCOME_PARTIAL;
}

static int compare_last_actions(const void *left, const void *right)
{
    const struct intent *a = *(const struct intent *const *)left,
                        *b = *(const struct intent *const *)right;

    if (a->footprint->acted_at != b->footprint->acted_at)
        return a->footprint->acted_at < b->footprint->acted_at ? -1 : 1;
    return a->agent < b->agent ? -1 : 1;
}

static struct swarm weigh_candidate(const struct survey *survey, uint32_t agents, enum candidate by)
{
    struct swarm swarm = {.members = calloc(agents, sizeof(struct intent *)),
                          .criteria = CRITERION_SPONSOR | CRITERION_LINEAGE | CRITERION_TIME};

    for (uint32_t agent = 0; swarm.members != NULL && agent < agents; agent++) {
        const struct intent *intent = seen(survey, agent);

        if (intent == NULL || !goes_with_actor(survey, intent, by))
            continue;
        swarm.members[swarm.count++] = intent;
        if (!goes_with_actor(survey, intent, BY_SPONSOR))
            swarm.criteria &= ~(unsigned)CRITERION_SPONSOR;
        if (!goes_with_actor(survey, intent, BY_LINKS))
            swarm.criteria &= ~(unsigned)CRITERION_LINEAGE;
        if (survey->now - intent->footprint->acted_at > survey->intents->rules.swarm_window_ms)
            swarm.criteria &= ~(unsigned)CRITERION_TIME;
    }
    if (swarm.count < 2)
        return (struct swarm){.members = swarm.members};
    qsort(swarm.members, swarm.count, sizeof(struct intent *), compare_last_actions);
    if ((swarm.domain = shared_domain(&swarm, survey->now)) != NULL)
        swarm.criteria |= CRITERION_DOMAIN;
    govern(survey, &swarm);
    return swarm;
}

/* Picks the first candidate set that binds, or else the first of any kind. */
struct swarm swarm_weigh(const struct intents *intents, const struct intent *actor, int64_t now)
{
    const uint32_t agents = (uint32_t)intents_agents(intents)->count;
    const struct survey survey = {intents, actor, now, calloc(agents, sizeof(uint32_t)),
                                  calloc(intents->rules.workflow_count + 1, sizeof(bool))};
    const bool ready = survey.groups != NULL && survey.fitting != NULL;
    struct swarm best = {0};

    if (ready)
        find_groups(&survey, agents);
    for (int by = 0; ready && by < CANDIDATE_COUNT && best.outcome == OUTCOME_PARTIAL; by++) {
        struct swarm next = weigh_candidate(&survey, agents, by);
        bool better = best.count == 0 || next.outcome != OUTCOME_PARTIAL;

        free(better ? best.members : next.members);
        if (better)
            best = next;
    }
    free(survey.groups);
    free(survey.fitting);
    return best;
}
